"""Measurements of a running server. docs/reference/benchmarks.md has method and figures."""
