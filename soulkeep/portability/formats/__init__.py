"""The `.soul` format, and those that are converted to and from it. No database."""
