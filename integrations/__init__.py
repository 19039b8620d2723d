"""How agents plug in: MCP, the OpenAI-compatible gateway, and editors."""
