from typing import NamedTuple

from django.db.models import Q

from common.errors import Forbidden
from common.prepared import Prepared
from memory.models import Memory, Space
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from souls.models import Relationship
from souls.selectors.souls import access_soul, visible_souls

BONDED = 30

_SPACES = Prepared(Space.objects.all(), "owner")
_BONDS = Prepared(Relationship.objects.all())


class View(NamedTuple):
    """All that one request may see. Every read starts from one."""

    access: Access
    spaces: list[Space]
    is_bonded: bool
    # A filter that is part of the view, such as "about me".
    only: Q = Q()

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
    return View(access, spaces, is_bonded)


@in_org
def open_own_view(access: Access) -> View:
    """What souls hold about the caller, even those that the caller can no longer use."""
    access.require_content()
    person = access.member
    if person is None:
        raise Forbidden("Only a member has memory of their own.")
    mentions = Memory.objects.filter(subject=person).values("space")
    shared = Q(id__in=mentions, soul__in=visible_souls(access)) & access.shared.readable()
    spaces = Space.objects.filter(Q(owner=person) | shared).select_related("owner", "soul")
    found = list(spaces)
    about = Q(space__in=[space.id for space in found if space.owner_id]) | Q(subject=person)
    return View(access, found, is_bonded=False, only=about)
