"""What Karpenter's controllers share: its memory of the cluster, and its ways of classifying pods and taints.

`informers` fills `state`, and for static pools `pool_state`, from the cache. `stranded` removes an entry that outlives
its claim. `pods` and `taints` classify, `daemons` sizes DaemonSets, and `deadlines` times a drain.
"""
