"""One loop for a turn, shared by the console's chat, the channels and tasks.

context → model ⇄ tools → reply

A turn that needs no tool is one call. One that does goes on as a task, a step at a time.
"""
