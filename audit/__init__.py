"""`dovetail audit`: checks a team's manifests, with no scenario to write.

`command` runs the steps, in this order:

1. Read. `repository` reads the paths, following `gitops` objects, and `clusters` sorts their parts. An `inventory` is
   one cluster at its real size, with its workloads in `apps`, Karpenter's settings in `installation`, and what each
   pool can launch in `offerings` or `other_clouds`. `settings` reads `.dovetail.yaml`, and `baseline` an old report.
2. Check what needs no search. `survey` calls `placement`, `neighbours`, `volumes`, `daemons`, `workloads`,
   `admission`, `node_classes`, `crds`, `launches`, `capacity`, `queues`, `budgets` and the rules in `advice`. Each
   yields the `Diagnostic`s of `findings`, under a name that `catalog` lists.
3. Plan scenarios. `planner` makes `plans`. `exposure` and `guards` work out what a scenario must preserve, and
   `reduction` shrinks a workload to a `reduced_cluster` that does. `differences` tells how that differs from the real
   one. `drains` and `simulation_rules` name the field to blame if a scenario fails.
4. Search. `searches` pools the clusters' plans, `emitting` writes each as a scenario, and `rounds` decides its depth.
5. Conclude. `verdicts` turns diagnostics into findings, `merging` joins those of all clusters, and `undecided` lists
   what has no verdict.

Helpers: `packing` counts the pods that fit in limits, `spreading` reads the rules that keep replicas apart,
`timetable` evaluates budget schedules, `crd_schema` has the rules that `crds` is written in, and `user_data` reads
kubelet settings from a node class's script.
"""
