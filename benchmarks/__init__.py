"""Measurements of the speed and memory targets: `python -m benchmarks`."""
