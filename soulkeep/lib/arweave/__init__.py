"""Storing bytes on Arweave, through a gateway."""
