"""Measurements beside the peers. Each module runs with `python -m benchmarks.<name>`."""
