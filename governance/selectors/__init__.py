"""Reads. Each takes an Access; what is hidden from it looks the same as what is missing."""
