from django.dispatch import Signal

# Sent in the transaction that erases, with `soul_ids`: None if any soul may have been touched.
erased = Signal()
