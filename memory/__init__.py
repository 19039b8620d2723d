"""What a soul remembers: spaces, entries, the word and vector indexes, and recall."""
