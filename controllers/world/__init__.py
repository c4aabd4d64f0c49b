"""What surrounds Karpenter and the schedulers: the cloud, kubelets, the owners of pods, and the scenario's events.

`machines` boots nodes and runs pods, `volumes` attaches disks, and `taint_eviction` clears a failed node. Pods come
from `owners`, `deployments`, `stateful_sets`, `daemons` and `jobs`, through `admission`; `availability` says when a
rollout counts them. `script` plays the events.

These read the truth, and never pause or fail.
"""
