"""Termination of a deleted Node: the taint, the drain, the evictions and the instance."""
