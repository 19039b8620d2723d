"""Reads. Each starts from a View, so it sees only the spaces that its caller may."""
