"""Putting a soul into an editor: as text in its rules file, an MCP entry, hooks or a plugin."""
