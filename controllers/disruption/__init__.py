"""Voluntary disruption.

`conditions` says which claims are drifted or consolidatable. `loop` tries each of the `methods` on the `candidates`,
within `budgets`, and hands a command to `start`. `queue` then waits for its replacements and deletes its nodes.
"""
