"""The schedulers, which bind pods, preempt for them and nominate nodes.

`kube_scheduler` decides by its `filters` and `preemption`. `volcano` borrows the filters, and needs `stale_marks` to
clear up after a failed eviction. `placing` is what the two share.
"""
