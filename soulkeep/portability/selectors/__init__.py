"""Reading souls and orgs out."""
