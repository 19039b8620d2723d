from typing import NamedTuple

from django.db.models import Q

from common.prepared import Prepared
from memory.models import Memory, Space
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from souls.models import Relationship, Soul
from souls.selectors.souls import access_soul

BONDED = 30

_SPACES = Prepared(Space.objects.all(), "owner")
_BONDS = Prepared(Relationship.objects.all())


class View(NamedTuple):
    """All that one request may see of one soul's memory. Every read starts from one."""

    access: Access
    soul: Soul
    spaces: list[Space]
    is_bonded: bool

    @property
    def servable(self) -> Q:
        """Which memories in those spaces may be served. `visibility` narrows shared ones only."""
        active = Q(state=Memory.State.ACTIVE)
        if self.access.is_admin:
            return active
        levels = [Memory.Visibility.PUBLIC, *([Memory.Visibility.BONDED] if self.is_bonded else [])]
        personal = [space.id for space in self.spaces if space.owner_id]
        return active & (Q(visibility__in=levels) | Q(space__in=personal))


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
    spaces = _SPACES.filter(visible & Q(soul=soul))
    # A bond matters only to shared memory, and a stranger has none.
    bond = Q(soul=soul, person=access.person, bond_strength__gte=BONDED)
    is_bonded = bool(access.person and any(s.scopes for s in spaces) and _BONDS.first(bond))
    return View(access, soul, spaces, is_bonded)
