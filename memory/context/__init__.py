"""Turning a list of messages into one that is ready to send. No database."""
