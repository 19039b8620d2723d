from uuid import uuid4

from django.db import models
from django.utils import timezone


class ListedErasure(models.Model):
    """Says that this database has carried out an entry of the erasure list.

    It is global, since it must outlive a destroyed org, and so it says nothing else.
    """

    withheld_privileges = ("UPDATE", "DELETE")

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    listed_at = models.DateTimeField(default=timezone.now, editable=False)
