from django.dispatch import Signal

# Sent in an exchange's transaction, for a soul that raises follow-ups, with `access`, `soul` and
# the person's own `space`, which is locked.
heard_from = Signal()
