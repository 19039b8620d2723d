"""Containers, their cipher and their JSON, whatever they hold. No database."""
