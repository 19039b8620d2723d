"""Backing up the whole database, and restoring it without what has been erased since."""
