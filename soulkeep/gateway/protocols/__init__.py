"""Other protocols, put into chat completions on the way in and back again on the way out.

So the context, the receipt, the budget and learning are written once, and any model serves any
client.
"""
