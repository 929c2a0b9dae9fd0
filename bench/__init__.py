"""Benchmarks, which docs/results.md reports. Run them from the checkout, with `python -m`."""
