"""Soulkeep: a self-hosted server where a company's AI agents keep their identity and memory."""

__version__ = "0.1.0"
