"""The Model Context Protocol: Soul Protocol's tools, resources and prompts, under an API key."""
