"""`dovetail audit`: checks a team's manifests, with no scenario to write.

`command` runs the steps, in this order:

1. Read. `inventory` is the cluster at its real size, with its workloads in `apps` and what each pool can launch in
   `offerings`. `settings` reads `.dovetail.yaml`, and `baseline` an earlier report.
2. Check what needs no search. `survey` calls `placement`, `node_classes`, `capacity`, `queues` and `budgets`. Each
   yields the `Diagnostic`s of `findings`.
3. Plan scenarios. `planner` makes `plans`. `exposure` works out what a scenario must preserve, and `reduction` shrinks
   a workload to a `reduced_cluster` that does. `drains` and `simulation_rules` name the field to blame if one fails.
4. Search. `emitting` writes each plan as a scenario file, and `rounds` decides how deep each is searched.
5. Conclude. `verdicts` merges diagnostics into findings, and `undecided` lists what has no verdict.

Helpers: `packing` counts the pods that fit in limits, `timetable` evaluates budget schedules, and `user_data` reads
kubelet settings from a node class's script.
"""
