from django.dispatch import Signal

# Sent in the transaction that erases, with `soul_ids`: None if any soul may have been touched.
# Where memories were erased one by one, `ids` has their public ids.
erased = Signal()

# Sent with `erasure`, `soul` and `matches`, as an admin forgets some words in a whole soul.
words_erased = Signal()
