"""Trying a proposed change out before approving it."""
