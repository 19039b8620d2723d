"""Putting a soul into an editor: as text in its rules file, or as an MCP entry."""
