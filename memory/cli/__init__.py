"""Command adapters."""
