"""Commands that need only a server's address and a key. Nothing here may import Django."""
