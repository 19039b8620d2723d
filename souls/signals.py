from django.dispatch import Signal

# Sent under the soul's lock, with `access`, `soul` and `candidate`, the snapshot that it is about
# to have. A receiver may refuse the change, or return fields for the chain to sign with it.
changing = Signal()
