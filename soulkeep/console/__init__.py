"""The web console: Django admin with Unfold, over the same services and Access as REST."""
