"""Termination of a deleted Node: `nodes` taints, drains and terminates it, and `evictions` removes its pods."""
