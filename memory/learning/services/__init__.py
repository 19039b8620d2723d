"""Writes. Each takes an Access, checks it, and commits its change with its record."""
