"""Volcano's scheduler, with the plugins of its stock configuration.

`cache` is what it remembers between sessions. `scheduler` opens a `session`, runs the actions (`enqueue`, `allocate`,
`preempt`) over it, and closes it. `shares` divides the cluster among queues, and `victims` says who may be evicted.
"""
