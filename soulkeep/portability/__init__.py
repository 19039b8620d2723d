"""Souls and orgs, into and out of files and archives."""
