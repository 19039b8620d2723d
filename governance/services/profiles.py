"""A person's profiles in the console: their own, or another's after an opening."""

from dataclasses import replace
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from governance.selectors.explanations import OPEN_FOR
from memory.context import profiles
from memory.context.schemas.profile import USUAL_TOKENS, ProfileItem
from memory.context.selectors.profile import entries_in
from memory.models import Space
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from orgs.models import Opening, Person
from orgs.selectors.companies import level_in
from orgs.services.people import open_person
from souls.models import Soul
from souls.selectors.souls import working_souls

MOST_SOULS = 5


class SoulProfile(NamedTuple):
    soul: Soul
    sections: list[tuple[str, list[ProfileItem]]]


@in_org
def open_profiles(access: Access, person: Person, reason: str) -> None:
    access.require_admin("open a person's memory")
    open_person(access, person.user_id, reason, is_export=False, about=person.id)


@in_org
def reader_of(access: Access, person: Person) -> Access | None:
    """None for another's, unless this admin has opened it within the hour."""
    if person == access.member:
        return access
    recent = Q(about=person.id, created_at__gt=timezone.now() - OPEN_FOR)
    is_open = access.is_admin and Opening.objects.filter(
        recent, person=person, opener=access.member
    )
    return replace(access, person=person, is_opened=True) if is_open else None


@in_org
def profiles_for(reader: Access, soul_id: str = "") -> list[SoulProfile]:
    """In one soul, or in those that hold most about the person."""
    own = Space.objects.filter(owner=reader.person, soul__in=working_souls(reader))
    own = own.filter(soul=soul_id) if soul_id else own
    found = []
    for space in own.select_related("soul").order_by("-memory_count", "id")[:MOST_SOULS]:
        view = open_view(reader, str(space.soul_id), None)
        # To open a person is not to open their company.
        own_reach = replace(reader, person=reader.member)
        spaces = [s for s in view.spaces if not s.company_id or level_in(own_reach, s.company_id)]
        kept = profiles.fitted(entries_in(view._replace(spaces=spaces)), USUAL_TOKENS)
        note_ids_read(reader, [entry.item.memory_id for entry in kept if entry.item.memory_id])
        found += [SoulProfile(space.soul, profiles.sections_of(kept))] * bool(kept)
    return found
