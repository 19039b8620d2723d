from typing import NamedTuple

from django.db.models import Q

from memory.models import Space
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from souls.models import Soul
from souls.selectors.souls import access_soul


class View(NamedTuple):
    """All that one request may see of one soul's memory. Every read starts from one."""

    access: Access
    soul: Soul
    spaces: list[Space]


@in_org
def open_view(access: Access, reference: str, user_id: str | None) -> View:
    access = on_behalf_of(access, user_id)
    soul = access_soul(access, reference)
    access.require_content()
    visible = Q(owner=None) & access.shared.readable()
    if access.everyone:
        visible |= Q(owner__isnull=False)
    elif access.person:
        visible |= Q(owner=access.person)
    return View(access, soul, list(Space.objects.filter(visible, soul=soul)))
