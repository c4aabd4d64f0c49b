"""Voluntary disruption.

`conditions` says which claims are drifted or consolidatable. `loop` tries each of the `methods` on the `candidates`,
within `budgets` and after a `simulation`, and hands one of the `commands` to `start`. `queue` then waits for its
replacements and deletes its nodes. `marking` taints and untaints them. Static pools have `static_drift` and
`scale_down`. `reasons` explains why a node is left alone.
"""
