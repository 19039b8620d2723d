"""The view: which spaces a request sees, and which of their memories it may be served."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from memory.answers.readers import held_by
from memory.filter_schemas import Narrowing
from memory.models import ADMINS, BONDED_PEOPLE, Memory, Review, Space
from memory.read_log import note_opened
from memory.schemas import Filters, Listing, Selection
from memory.selectors.narrowing import narrowed_by
from orgs.access import Access, in_org
from orgs.models import Company
from orgs.scopes import Level
from orgs.selectors.access import access_for_audience, on_behalf_of
from orgs.selectors.companies import company_opened, level_in
from soulkeep.lib.errors import Forbidden
from soulkeep.lib.prepared import Prepared, fetch_all
from soulkeep.lib.schemas import in_zone
from souls.models import Relationship, Soul
from souls.selectors.souls import access_soul, visible_souls

BONDED = 30

_SPACES = Prepared(Space.objects.all(), "owner", "company")
_MEMORIES = Prepared(Memory.objects.all(), "subject")
_BONDS = Prepared(Relationship.objects.all())


class View(NamedTuple):
    """All that one request may see. Every read starts from one."""

    access: Access
    spaces: list[Space]
    is_bonded: bool
    # A filter that is part of the view, such as "about me".
    only: Q = Q()
    as_of: datetime | None = None
    # None if the spaces are of several souls.
    soul: Soul | None = None
    sees_held: bool = False
    # What meets a memory's `needs`, where that is not decided by the spaces and access above.
    holds: Sequence[str] | None = None

    @property
    def one_soul(self) -> Soul:
        if self.soul is None:
            raise RuntimeError("This view is of several souls.")
        return self.soul

    @property
    def servable(self) -> Q:
        """Which memories in those spaces may be served. An answer is, only as its episode."""
        return self.searchable & Q(exchange=None)

    @property
    def searchable(self) -> Q:
        """Those, and the answers that may be shown with them."""
        current = Q(state=Memory.State.ACTIVE)
        if self.as_of:
            current |= Q(state__in=Memory.ENDED, ended_at__gt=self.as_of)
        return current & self._visible & self._discreet & self.needs_met

    @property
    def once_true(self) -> Q:
        """What is served, and what would be had nothing newer replaced it."""
        standing = Q(state__in=[Memory.State.ACTIVE, Memory.State.SUPERSEDED])
        return standing & self._visible & self._discreet & self.needs_met & Q(exchange=None)

    @property
    def inspectable(self) -> Q:
        """What may be looked at, whether or not it would be served.

        An answer stands by itself only once it is out of date.
        """
        is_outdated = Q(state__in=Memory.ENDED, exchange__state=Memory.State.ACTIVE)
        return self.stored & (Q(exchange=None) | is_outdated)

    @property
    def stored(self) -> Q:
        """The same row by row, as an export or an erasure takes it."""
        once_served = Q(state__in=[Memory.State.ACTIVE, *Memory.ENDED]) & self._discreet
        governed = Q(space__in=[space.id for space in self.spaces if self.governs(space)])
        own = Review.objects.filter(made_by(self.access)).values("memory")
        allowed = governed | once_served | Q(id__in=own)
        return Q(space__in=self.spaces) & self._visible & self.needs_met & allowed

    @property
    def needs_met(self) -> Q:
        """The reader may read all that it drew on. See `memory.answers.needs`."""
        return Q(needs__contained_by=self._held)

    @property
    def _held(self) -> Sequence[str]:
        if self.holds is not None:
            return self.holds
        access = self.access
        ids = [*(space.id for space in self.spaces), *filter(None, [access.person_id])]
        ranks = [ADMINS] * access.is_admin + [BONDED_PEOPLE] * (access.is_admin or self.is_bonded)
        return [*map(str, ids), *ranks]

    def narrowed_to(self, spaces: list[Space]) -> "View":
        """Its reader may still read the others."""
        return self._replace(spaces=spaces, holds=self._held)

    @property
    def about_reader(self) -> Q:
        """What is held about the person served, and about their company or the one named."""
        person, spaces = self.access.person, self.spaces
        own = [s.id for s in spaces if s.company_id or (person and s.owner_id == person.id)]
        about = Q(space__in=spaces, subject=person) if person else Q()
        return Q(space__in=own) | about

    def governs(self, space: Space) -> bool:
        """A personal space is in view only for its owner, or for whoever serves them."""
        if space.company_id:  # It has no reviewers, so its writers look after it.
            return self.writes(space)
        return bool(space.owner_id) or self.access.may_review(space.scopes)

    def writes(self, space: Space) -> bool:
        if space.company_id:
            return level_in(self.access, space.company_id) == Level.WRITE
        return all(self.access.reach.covers(scope, Level.WRITE) for scope in space.scopes)

    @property
    def _personal(self) -> Q:
        return Q(space__in=[space.id for space in self.spaces if space.owner_id])

    @property
    def _visible(self) -> Q:
        """`visibility` narrows all but personal spaces."""
        if self.access.is_admin:
            return Q()
        levels = [Memory.Visibility.PUBLIC, *([Memory.Visibility.BONDED] if self.is_bonded else [])]
        return Q(visibility__in=levels) | self._personal

    @property
    def _discreet(self) -> Q:
        person = self.access.person
        theirs = self._personal | Q(subject=person) if person else self._personal
        private = Q(sensitivity=Memory.Sensitivity.PRIVATE) & theirs
        return Q(sensitivity=Memory.Sensitivity.NORMAL) | private


def made_by(access: Access) -> Q:
    """The caller's own proposals. A key's are its own only while it serves the same person."""
    if access.member:
        return Q(person=access.member)
    return Q(proposer=access.actor, person=access.person)


@in_org
def open_view(
    access: Access,
    reference: str,
    user_id: str | None,
    audience: Sequence[str] = (),
    *,
    company: str | None = None,
) -> View:
    """With a `company` and no `user_id`, it is of that company's space alone."""
    served = on_behalf_of(access, user_id)
    soul = access_soul(served, reference)
    served.require_content()
    access = access_for_audience(access, served, audience) or served
    if user_id is not None:  # A job that works in a person's space names nobody, and shows nobody.
        note_opened(access)
    has_company = company or (served.person and served.person.company_id)
    company_id = company_opened(served, user_id, company, audience) if has_company else None
    if company and user_id is None:
        spaces = _SPACES.filter(Q(soul=soul, company=company_id)) if company_id else []
        return View(access, spaces, is_bonded=False, soul=soul)
    visible = Q(owner=None) & access.shared.readable()
    if access.everyone:
        visible |= Q(owner__isnull=False) | Q(company__isnull=False)
    elif access.person:
        visible |= Q(owner=access.person)
    if company_id:
        visible |= Q(company=company_id)
    bond = Q(soul=soul, person=access.person, bond_strength__gte=BONDED)
    bonding = [_BONDS.statement(bond, "id")] if access.person else []  # A stranger has none.
    rows, *bonds = fetch_all(_SPACES.statement(visible & Q(soul=soul)), *bonding)
    spaces = _SPACES.instances(rows)
    # A bond matters only to shared memory.
    is_bonded = any(bonds) and any(not space.owner_id for space in spaces)
    # The operator, serving someone, sees an unreviewed attachment no more than they would.
    sees_held = access.is_admin and (access.member is not None or user_id is None)
    return View(access, spaces, is_bonded, soul=soul, sees_held=sees_held)


@in_org
def open_own_view(access: Access) -> View:
    """What souls hold about the person served, even souls that they can no longer use."""
    access.require_content()
    person = access.person
    if person is None:
        raise Forbidden("Name the person whose memory is meant.")
    note_opened(access)
    mentions = Memory.objects.filter(subject=person).values("space")
    shared = Q(id__in=mentions, soul__in=visible_souls(access)) & access.shared.readable()
    spaces = Space.objects.filter(Q(owner=person) | shared).select_related("owner", "soul")
    if access.key and not access.member:  # But a service key has no right of its own to them.
        spaces = spaces.filter(soul__in=visible_souls(access))
    elif access.key and access.key.soul_ids is not None:
        spaces = spaces.filter(soul__in=access.key.soul_ids)
    found = list(spaces)
    about = Q(space__in=[space.id for space in found if space.owner_id]) | Q(subject=person)
    return View(access, found, is_bonded=False, only=about, holds=held_by(access, person))


@in_org
def open_company_view(access: Access, company: Company) -> View | None:
    """Its spaces in all of the caller's souls; or None, if the caller is not granted it."""
    if company.closed_at or not level_in(access, company.id):
        return None
    spaces = Space.objects.filter(company=company, soul__in=visible_souls(access))
    return View(access, list(spaces.select_related("soul")), is_bonded=False)


def served(view: View, selection: Selection) -> Q:
    """The memories that the caller may be served, and that pass the request's filters."""
    if isinstance(selection, Listing) and selection.state:
        return view.inspectable & Q(state=selection.state) & filters_of(view, selection)
    servable = as_it_was(view, selection).servable
    return Q(space__in=view.spaces) & servable & filters_of(view, selection)


def as_it_was(view: View, selection: Selection) -> View:
    if isinstance(selection, Filters) and selection.as_of:
        return view._replace(as_of=in_zone(selection.as_of, view.access.org.zone))
    return view


def filters_of(view: View, selection: Selection) -> Q:
    asked: dict[str, object] = {"layer": selection.layer, "domain": selection.domain}
    if isinstance(selection, Filters):
        asked["importance__gte"] = selection.min_importance
        asked["recorded_at__lte"] = as_it_was(view, selection).as_of
    if isinstance(selection, Listing):
        asked["is_pinned"] = selection.pinned
    chosen = view.only & Q(**{lookup: value for lookup, value in asked.items() if value})
    if isinstance(selection, Narrowing) and selection.is_narrowed:
        return chosen & narrowed_by(selection, view.access.org.zone, view.spaces)
    return chosen


def find_in(spaces: Iterable[Space], condition: Q) -> list[Memory]:
    """Memories of spaces that the caller already holds, ready to be shown."""
    by_id = {space.id: space for space in spaces}
    memories = _MEMORIES.filter(condition & Q(space__in=by_id))
    for memory in memories:
        memory.space = by_id[memory.space_id]
    return memories
