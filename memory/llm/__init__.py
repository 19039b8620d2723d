"""Talking to a language model, and judging what it says. No database."""
