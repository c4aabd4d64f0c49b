"""Volcano's scheduler in its stock configuration. It is written with `dovetail.model` alone, as a plug-in is.

`objects` and `manifests` declare its kinds, and `gangs` answers the rest of the model's questions about them.
`cache` is what it remembers between sessions. `scheduler` opens a `session`, runs the actions (`enqueue`, `allocate`,
`preempt`) over it, and closes it. `turns` orders their jobs, `shares` divides the cluster among queues, `victims`
says who may be evicted, and `account` words the trace.

Left out: scoring; the drf and capacity plugins; a queue's guarantee, priority, hierarchy and state; minimums per task,
subgroups and network topology; the gang variants of `preempt` and `reclaim`; the job controller's wait for its group to
be admitted; the evictor's `Ready=False`; and status writes that change only a message.
"""
