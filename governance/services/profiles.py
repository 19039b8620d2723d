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
from orgs.services.people import open_person
from souls.models import Soul
from souls.selectors.souls import working_souls


class SoulProfile(NamedTuple):
    soul: Soul
    sections: list[tuple[str, list[ProfileItem]]]
    # The rest that hold something about the person.
    others: list[Soul]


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
def profile_for(reader: Access, soul_id: str = "") -> SoulProfile | None:
    """In the soul that is named, or else in the one that holds most about the person."""
    own = Space.objects.filter(owner=reader.person, soul__in=working_souls(reader))
    souls = [space.soul for space in own.select_related("soul").order_by("-memory_count", "id")]
    soul = next((each for each in souls if soul_id in {"", str(each.id)}), None)
    if soul is None:
        return None
    view = open_view(reader, str(soul.id), None)
    kept = profiles.fitted(entries_in(view), USUAL_TOKENS)
    note_ids_read(reader, [entry.item.memory_id for entry in kept if entry.item.memory_id])
    return SoulProfile(soul, profiles.sections_of(kept), [each for each in souls if each != soul])
