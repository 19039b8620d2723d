"""An answer hangs from its sources: what it drew on, and who may still be served it."""
