"""The objects of a cluster and the switches on Karpenter, cut down to what some controller or property reads.

the API's objects     machines, pools, node_classes, workloads, jobs, volumes, quotas; their tables are in kinds
their fields          labels, resources, cron, waits
requests about them   subresources, storage; to the cloud, launching, fleet and lookalikes
a search's input      scenario
declaring a model     registry, parts, possibilities, behaviors, decisions, schedulers
trace messages        remarks
"""
