"""Pictures and sound: the files that memories carry, and the words that are found in them."""
