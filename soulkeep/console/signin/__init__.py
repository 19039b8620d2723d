"""Getting in: django-allauth, the operator's links, and invites."""
