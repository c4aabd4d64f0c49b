"""Running saved counterexamples again.

`following` looks for a run of today's model that has a counterexample's moves, `endings` judges it,
`job` does that for each counterexample of a run, and `report` for a whole report.
"""
