"""What runs inside a coding agent. It uses only the standard library, so that it starts fast."""
