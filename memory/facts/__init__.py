"""Facts: episodes are read for statements, and statements are reconciled with what is known."""
