"""Running saved counterexamples again.

`moves` writes a run down, `following` looks for a run of today's model that has those moves, `endings` judges it,
`job` does that for each counterexample of a run, and `report` for a whole report.
"""
