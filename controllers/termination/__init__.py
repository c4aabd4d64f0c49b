"""From a deleted Node to a terminated instance: the taint, the drain and the evictions."""
