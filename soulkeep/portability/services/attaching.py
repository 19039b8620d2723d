"""Keeping what an imported soul has beside its memories: bonds, mutations, and all else."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from uuid import UUID

from django.utils import timezone

from governance.copies.models import Original
from memory.models import Attachment, Item
from orgs.access import Access
from orgs.models import Reviewable
from soulkeep.lib.errors import Invalid
from soulkeep.lib.prepared import insert
from soulkeep.portability import items, translating
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.differences import Json, between
from soulkeep.portability.formats.reading import SoulFile
from soulkeep.portability.formats.screening import screened_file
from soulkeep.portability.formats.shapes import FileShape
from soulkeep.portability.services.addresses import People
from souls.models import Relationship, Soul
from souls.selectors.evolution import current_value

# The paths in `soul.json` that name people.
_BONDS = [["identity", "bonded_to"], ["identity", "bonds"], ["identity", "bond", "bonded_to"]]


def store_bonds(soul: Soul, file: SoulFile, people: People) -> int:
    """Returns the number of exchanges in them."""
    held: dict[UUID, Relationship] = {}
    for user_id, bond in file.document.bonds_per_user.items():
        person = people.named(user_id)
        if person.id in held:  # Two were mapped to one.
            _merge(held[person.id], bond)
            continue
        marked = dict(bond.soulkeep) if bond.soulkeep else {}
        held[person.id] = relationship = Relationship.objects.create(
            org_id=soul.org_id,
            soul=soul,
            person=person,
            created_at=bond.bonded_at or timezone.now(),
            bond_strength=bond.bond_strength,
            interaction_count=bond.interaction_count,
            **marked,
        )
        ours = translating.bond_of(relationship)
        theirs = bond.model_dump() | {"bonded_to": ours["bonded_to"]}
        _keep_original(soul, between(ours, theirs), relationship=relationship)
    if file.only_owner and (human := file.core.human):
        person = people.named(file.only_owner)
        Relationship.objects.update_or_create(
            org_id=soul.org_id, soul=soul, person=person, defaults={"human": human}
        )
    return sum(relationship.interaction_count for relationship in held.values())


def _merge(held: Relationship, bond: shapes.Bond) -> None:
    held.bond_strength = max(held.bond_strength, bond.bond_strength)
    held.interaction_count += bond.interaction_count
    held.human = "\n".join(filter(None, [held.human, bond.soulkeep.human if bond.soulkeep else ""]))
    held.save()


def store_mutations(
    access: Access, soul: Soul, file: SoulFile, people: People, public_id: Callable[[int], UUID]
) -> None:
    evolution, now = file.document.evolution, timezone.now()
    for change in [*evolution.history, *evolution.pending]:
        mutation = translating.mutation_of(change, soul, now)
        mutation.proposer = access.actor
        if mark := change.soulkeep:
            mutation.person = people.named(mark.user_id) if mark.user_id else None
            mutation.evidence = list(map(public_id, mark.evidence))
        is_waiting = mutation.status == Reviewable.Status.PENDING
        if is_waiting and mutation.old_value != current_value(
            soul, mutation.trait, mutation.person
        ):
            mutation.status = Reviewable.Status.STALE
        mutation.save()
        differences = between(translating.change_of(mutation), change.model_dump())
        _keep_original(soul, differences, mutation=mutation)


def attach(
    access: Access, soul: Soul, file: SoulFile, people: People, *, interactions: int
) -> Attachment | None:
    """Call it last, when everyone whom the file names has been met."""
    ours = translating.document_of(soul, human=soul.human, interactions=interactions)
    theirs = file.document.model_dump(
        exclude={
            **dict.fromkeys(["skills", "evaluation_history", "bonds_per_user"], True),
            "core_memory": {"persona", "human"},
            "identity": {
                "did",
                "name",
                "archetype",
                "origin_story",
                "prime_directive",
                "core_values",
            },
            "evolution": {"history", "pending"},
        }
    )
    settings, personal = list[Json](), list[Json]()
    for difference in between(ours, theirs):
        is_setting = "ours" in difference and difference["path"] not in _BONDS
        (settings if is_setting else personal).append(difference)
    _keep_original(soul, settings, soul=soul)
    if file.only_owner and (human := file.core.human):
        personal.append({"path": ["core_memory", "human"], "ours": "", "theirs": human})

    identity = file.document.identity
    marked = file.mark.attachment if file.keeps_brought_apart else None
    named = [identity.bonded_to, identity.bond.bonded_to, *(bond.id for bond in identity.bonds)]
    for user_id in filter(None, marked.people if marked else named):
        with suppress(Invalid):
            people.named(user_id)
    found = [
        *_items(file),
        *(items.item(Item.Kind.FIELD, shapes.SOUL, each) for each in personal),
    ]
    if not found:
        return None
    is_held = marked.is_held if marked else file.is_narrowed
    whose = [people.named(name).id for name in marked.people] if marked else people.ids
    return store_attachment(access, found, soul=soul, is_held=is_held, people=whose)


def store_attachment(access: Access, found: list[Item], **fields: object) -> Attachment:
    attachment = Attachment.objects.create(org=access.org, **fields)
    for position, item in enumerate(found):
        item.org, item.attachment, item.position = access.org, attachment, position
    insert(found)
    return attachment


def _items(file: SoulFile) -> Iterator[Item]:
    yield from items.items_of(file.brought)
    parts: dict[str, FileShape] = {shapes.CORE: file.core, shapes.MANIFEST: file.manifest}
    for name, part in parts.items():
        yield from items.unknown_fields(name, part)
    for difference in between(shapes.Manifest().model_dump(), {"eternal": file.manifest.eternal}):
        yield items.item(Item.Kind.FIELD, shapes.MANIFEST, difference)
    files = dict(file.files)
    last = file.segments[-1]
    if last.has_unknown_fields and last.seed:  # Its entries become rows, which have no room.
        files[shapes.SOURCES + last.name] = file.members.read(last.name)
    for name, content in files.items():
        yield items.file_item(
            file.screen.value(name, "file"), screened_file(file.screen, content, name)
        )


def _keep_original(owner: Soul, differences: Iterable[Json], /, **of: object) -> None:
    if found := list(differences):
        Original.objects.create(org_id=owner.org_id, differences=json.dumps(found), **of)
