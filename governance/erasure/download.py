"""Showing what is held about a person: to them, or on the record to an admin."""

from collections.abc import Iterator

from pydantic_core import to_json

from governance.erasure.participants import sections_in
from governance.schemas import Opened, OpenRequest, OpenSearch
from memory.read_log import note_read
from memory.recall.search import search_in
from memory.schemas import MOST_RECALLED, MemoryOut, RecallQuery
from memory.selectors.memories import inspectable_in
from memory.selectors.spaces import open_own_view
from orgs.access import Access, in_org
from orgs.models import Person
from orgs.schemas import PersonOut
from orgs.selectors.scopes import prefetched_grants
from orgs.services.people import open_person


@in_org
def open_memories(access: Access, asked: OpenSearch) -> Opened:
    query = RecallQuery.of(query=asked.query, limit=MOST_RECALLED) if asked.query.strip() else None
    view = open_own_view(open_person(access, asked.user_id, asked.reason, is_export=False))
    found: list[MemoryOut]
    if query:
        found = list(search_in(view, query))
    else:
        found = list(map(MemoryOut.of_memory, inspectable_in(view)[:MOST_RECALLED]))
    note_read(view.access, found)
    return Opened(memories=found)


@in_org
def export_person(access: Access, asked: OpenRequest) -> Iterator[bytes]:
    """One JSON document, a piece at a time. The right to it is checked, and recorded, first."""
    access = open_person(access, asked.user_id, asked.reason, is_export=True)
    view = open_own_view(access)
    person = Person.objects.prefetch_related("aliases", prefetched_grants()).get(
        id__in=[access.person_id]
    )
    return _document(PersonOut.of_person(person), sections_in(view))


def _document(person: PersonOut, sections: dict[str, Iterator[object]]) -> Iterator[bytes]:
    yield b'{"person": ' + to_json(person)
    for name, items in sections.items():
        yield f',\n"{name}": ['.encode()
        for number, item in enumerate(items):
            yield b"," * bool(number) + b"\n" + to_json(item)
        yield b"]"
    yield b"}\n"
