"""The schedulers, which bind pods, preempt for them and nominate nodes."""
