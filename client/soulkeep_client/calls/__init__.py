"""Each operation, described once. The sync and async clients make their methods from these.

Any further keyword goes to the server as a field, so a newer server needs no newer client.
"""
