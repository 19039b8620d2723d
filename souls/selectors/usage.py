from orgs.access import Access, in_org
from souls.models import ROOT_ROLE, Soul


@in_org
def count_souls(access: Access) -> int:
    """For the org's quota, whoever asks: not to be shown to them. Retired souls count."""
    return Soul.objects.exclude(role=ROOT_ROLE).count()
