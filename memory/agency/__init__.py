"""What a soul can do besides talk: the tools that it is granted, and the tasks that use them."""
