"""Keeping a soul in step with the same soul on another server.

    chain → tracking → sending → envelopes ⇄ envelopes → receiving → the gates

No write knows of peers: what is due is read from the soul's chain afterwards. A batch says how each
memory stands now, so one that is sent twice does no harm. The follower makes every call.
"""
