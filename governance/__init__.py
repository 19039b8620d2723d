"""Work that spans orgs, souls and memory: founding, erasing a person, and proof."""
