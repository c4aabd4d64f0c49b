"""Run with `python -m benchmarks`. Nothing here is part of the product."""
