from uuid import UUID

from django.db.models import QuerySet

from common.errors import NotFound
from orgs.access import Access, in_org
from orgs.models import ApiKey
from orgs.selectors.scopes import prefetched_grants


def visible_keys(access: Access) -> QuerySet[ApiKey]:
    """Admins see every key and members their own. A service or limited key sees only itself."""
    keys = (
        ApiKey.objects.select_related("member")
        .prefetch_related(prefetched_grants())
        .order_by("created_at", "id")
    )
    if access.is_admin or access.key is None:
        return keys
    if access.member and not access.key.is_limited:
        return keys.filter(member=access.member)
    return keys.filter(id=access.key.id)


@in_org
def access_key(access: Access, key_id: UUID) -> ApiKey:
    key = visible_keys(access).filter(id=key_id).first()
    if key is None:
        raise NotFound("No such key.")
    return key


@in_org
def own_key(access: Access) -> ApiKey:
    if access.key is None:
        raise NotFound("The command line has no key.")
    return access_key(access, access.key.id)
