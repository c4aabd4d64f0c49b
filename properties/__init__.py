"""What can be checked. A property reads the truth, and never calls the code that it judges.

`catalog` lists the properties, which are in `limits`, `placement`, `budgets`, `commands`, `drains`, `launches` and
`workloads`, on top of `base` and `disruption`. `feasibility`, `launchable` and `serving` say where a pod could run.
Users' own `invariants` read the `views`.

Each class's docstring is what `dovetail explain` prints, so it is written for users.
"""
