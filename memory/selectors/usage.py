from django.db.models import Sum

from memory.models import MediaFile, Space
from orgs.access import Access, in_org


@in_org
def count_stored(access: Access) -> int:
    """For the org's quota, whoever asks: not to be shown to them. Memories in any state count."""
    return int(Space.objects.aggregate(held=Sum("memory_count", default=0))["held"])


@in_org
def count_media_bytes(access: Access) -> int:
    return int(MediaFile.objects.aggregate(held=Sum("size", default=0))["held"])
