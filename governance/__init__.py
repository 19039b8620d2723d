"""Work that spans orgs, souls and memory: founding, and the state of the whole."""
