"""kube-scheduler, which binds pods, preempts for them and nominates nodes.

`kube_scheduler` decides by its `filters` and `preemption`. `transforms` says which changes it cannot see.
`stale_marks` clears up after a failed eviction, and `placing` is what any scheduler needs.
"""
