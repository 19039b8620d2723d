"""Measurements of a running server. docs/benchmarks.md has the method and the figures."""
