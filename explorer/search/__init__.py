"""Search, liveness and traces over any transition system. Start at `system.System` and `engine.explore`."""
