"""Logs, metrics and probes: what an operator sees of a running server."""
