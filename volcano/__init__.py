"""Volcano's scheduler in its stock configuration. It is written with `dovetail.model` alone, as a plug-in is.

`objects` and `manifests` declare its kinds, and `gangs` answers the rest of the model's questions about them.
`cache` is what it remembers between sessions. `scheduler` opens a `session`, runs the actions (`enqueue`, `allocate`,
`preempt`) over it, and closes it. `shares` divides the cluster among queues, and `victims` says who may be evicted.
"""
