"""Checks safety and liveness of any transition system. Start at `system.System` and `engine.explore`.

A search by `levels` fills a `graph` within `caps`. It may skip states that others subsume, or bound `reorderings`.
`evidence` keeps each property's simplest violation, and looks for weakly fair `cycles` in the graph's `components`.
`replay` turns a violation into a trace, and `inevitable` says whether any plain run avoids it.
"""
