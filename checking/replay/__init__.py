"""Running saved counterexamples again.

`saved_model` builds today's model of a saved run, and `successors` lists its steps. `following` looks for a run that
has a counterexample's moves, and `endings` judges it. `job` does that for each counterexample of a run, and `report`
for a whole report.
"""
