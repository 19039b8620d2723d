"""Encryption at rest: the key store, the keys in it, and the columns that they cover."""
