"""Checks safety and liveness of any transition system. Start at `system.System` and `engine.explore`.

The engine fills a `graph` within `caps`. `evidence` keeps each property's simplest
violation, and looks for weakly fair `cycles` in the graph's `components`. `replay` turns a violation into a trace, and
`inevitable` says whether any plain run avoids it.
"""
