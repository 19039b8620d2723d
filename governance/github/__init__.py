"""Keeping a scope's memory of issues and pull requests current, from GitHub's webhook."""
