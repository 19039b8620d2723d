"""Plumbing that every app shares and that knows nothing of orgs, souls or memory."""
