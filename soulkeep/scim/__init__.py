"""SCIM 2.0, on scim2-models."""
