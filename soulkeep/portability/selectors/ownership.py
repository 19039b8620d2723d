"""Whose each thing in a whole `.soul` file is: those whose erasure would delete it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

from django.db.models import Model, Q

from memory.models import Attachment, Item, Memory, Review, Source, Space, Trace
from memory.models.memories import NEVER_SERVED
from orgs.models import Person
from soulkeep.portability import learnt
from soulkeep.portability.files.parts import NOBODY, Owners
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.selectors.entries import Entries
from souls.models import Mutation, Relationship, Soul


class Ownership:
    """Make it in the snapshot that the file was written in. Nothing reads the database later."""

    def __init__(self, soul: Soul, entries: Entries) -> None:
        self._numbers, self._public_numbers = entries.numbers[Memory], entries.public_numbers
        in_order = list(entries.spaces.values())
        # By their numbers in the file.
        self.spaces = {n: _of(s.owner_id, s.company_id) for n, s in enumerate(in_order, start=1)}
        self.memories = self._of_memories(soul)
        self.files = self._of_files(soul, entries)

        attachment = Attachment.objects.filter(soul=soul).first()
        self.attachment = _of(*attachment.people) if attachment else NOBODY
        items = Item.objects.filter(attachment__soul=soul)
        self.attached_files = {item.key for item in items.filter(kind=Item.Kind.FILE).only("key")}
        self.attached_fields = [(i.key, i.body) for i in items.filter(kind=Item.Kind.FIELD)]

        owners = NOBODY.union(self.attachment, *self.spaces.values(), *self.memories.values())
        named = Q(id__in=owners) | Q(user_id__in=entries.speakers)
        for model in (Relationship, Mutation):
            named |= Q(id__in=model.objects.filter(soul=soul).values("person"))
        people = list(Person.objects.filter(named))
        self._people = {person.user_id: person for person in people}
        self.everyone = owners | _of(*(i for p in people for i in (p.id, p.company_id)))

    def person(self, user_id: str | None) -> Owners:
        """A name that is not known here is kept from being opened once anyone is erased."""
        if not user_id:
            return NOBODY
        return _of(self._people[user_id].id) if user_id in self._people else self.everyone

    def company_of(self, user_id: str) -> Owners:
        return _of(self._people[user_id].company_id)

    def of_memories(self, numbers: Iterable[int | None]) -> Owners:
        return NOBODY.union(*(self.memories.get(number or 0, NOBODY) for number in numbers))

    def of_row(self, model: type[Model], row: Json) -> Owners:
        spaces, memories = (_columns_naming(model, target) for target in (Space, Memory))
        within = (self.spaces[row[name]] for name in spaces if row.get(name))
        return self.of_memories(map(row.get, memories)).union(*within)

    def _of_memories(self, soul: Soul) -> dict[int, Owners]:
        found: dict[int, Owners] = {}
        # Each memory with groups of others. It cannot outlive the whole of any group.
        rests_on: dict[int, list[list[int]]] = defaultdict(list)
        memories = Memory.objects.filter(space__soul=soul)
        rows = memories.values_list("id", "space__owner", "space__company", "subject", "origin")
        for pk, *owners, origin in rows.iterator(5000):
            found[pk] = _of(*owners)
            if origin:
                rests_on[pk].append([origin])
        for pk, earlier in memories.filter(NEVER_SERVED).values_list("id", "replaces"):
            if earlier:
                rests_on[pk].append([earlier])
        served = memories.exclude(NEVER_SERVED).filter(replaces__state=Memory.State.SUPERSEDED)
        for pk, earlier in served.values_list("id", "replaces__id"):
            rests_on[earlier].append([pk])
        for pk, groups in _sources(soul).items():
            rests_on[pk] += groups
        unadmitted = Review.objects.filter(memory__space__soul=soul)
        for pk, person in unadmitted.exclude(status=Review.Status.APPROVED).values_list(
            "memory", "person"
        ):
            found[pk] |= _of(person)
        pks = dict(zip(self._public_numbers, self._numbers, strict=True))
        offers = Trace.objects.filter(offered_as__space__soul=soul).values_list(
            "offered_as", "context", "space__owner", "subject"
        )
        for pk, context, *owners in offers:
            found[pk] |= _of(*owners)
            rests_on[pk] += [[pks[cited]] for cited in context if cited in pks]
        _pass_on(found, rests_on)
        return {number: found[pk] for pk, number in self._numbers.items()}

    def _of_files(self, soul: Soul, entries: Entries) -> dict[int, list[Owners]]:
        """A picture lasts while any memory that carries it does."""
        carriers: dict[int, set[Owners]] = defaultdict(set)
        carrying = Memory.objects.filter(space__soul=soul, file_id__isnull=False)
        for pk, file_id in carrying.values_list("id", "file_id"):
            if pk in self._numbers and file_id in entries.files:
                carriers[entries.files[file_id].number].add(self.memories[self._numbers[pk]])
        return {
            number: [each for each in owners if not any(other < each for other in owners)]
            for number, owners in carriers.items()
        }


@cache
def _columns_naming(model: type[Model], target: type[Model]) -> list[str]:
    return [f.attname for f in model._meta.concrete_fields if learnt.target_of(f) is target]


def _of(*ids: Any) -> Owners:
    return Owners(filter(None, ids)) or NOBODY


def _sources(soul: Soul) -> dict[int, list[list[int]]]:
    groups: dict[int, list[list[int]]] = defaultdict(lambda: [[]])
    links = Source.objects.filter(memory__space__soul=soul)
    for pk, source, is_needed in links.values_list("memory", "source", "is_needed").iterator(5000):
        groups[pk][0].append(source)
        if is_needed:
            groups[pk].append([source])
    return groups


def _pass_on(owners: dict[int, Owners], rests_on: dict[int, list[list[int]]]) -> None:
    resting = defaultdict(set)
    for pk, groups in rests_on.items():
        for group in groups:
            for source in group:
                resting[source].add(pk)
    waiting = set(rests_on)
    while waiting:
        pk = waiting.pop()
        for group in rests_on[pk]:
            common = Owners.intersection(*(owners.get(source, NOBODY) for source in group))
            if not common <= owners[pk]:
                owners[pk] |= common
                waiting |= resting[pk]
