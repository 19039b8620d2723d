"""What goes into and comes out of the cognition services."""
