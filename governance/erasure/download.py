"""Showing what is held about a person or a company: for them, or on the record to an admin."""

from collections.abc import Iterator

from pydantic_core import to_json

from governance.erasure.mentions import open_mentions
from governance.erasure.participants import sections_in
from governance.schemas import ExportRequest, MentionSearch, Opened, OpenRequest, OpenSearch
from memory.models import Space
from memory.read_log import note_all_read
from memory.recall.search import search_in
from memory.schemas import MOST_RECALLED, MemoryOut, RecallQuery
from memory.selectors.memories import inspectable_in
from memory.selectors.spaces import View, open_own_view
from orgs.access import Access, in_org
from orgs.company_schemas import CompanyExport
from orgs.models import Person
from orgs.schemas import PersonOut
from orgs.selectors.people import people_of
from orgs.selectors.scopes import prefetched_grants
from orgs.services.companies import open_company
from orgs.services.people import open_person
from souls.selectors.souls import visible_souls


@in_org
def open_memories(access: Access, asked: OpenSearch) -> Opened:
    query = RecallQuery.of(query=asked.query, limit=MOST_RECALLED) if asked.query.strip() else None
    view = open_own_view(open_person(access, asked.user_id, asked.reason, is_export=False))
    found: list[MemoryOut]
    if query:
        found = list(search_in(view, query))
    else:
        found = list(map(MemoryOut.of_memory, inspectable_in(view)[:MOST_RECALLED]))
    note_all_read(view.access, [memory.id for memory in found])
    return Opened(memories=found)


@in_org
def export_person(access: Access, asked: OpenRequest) -> Iterator[bytes]:
    """One JSON document, a piece at a time. The right to it is checked, and recorded, first."""
    opened = open_person(access, asked.user_id, asked.reason, is_export=True)
    sections = _logged_sections(opened, open_own_view(opened))
    people = Person.objects.prefetch_related("aliases", prefetched_grants())
    person = people.get(id__in=[opened.person_id])
    if isinstance(asked, ExportRequest) and asked.mentions:
        search = MentionSearch.of(user_id=person.user_id, reason=asked.reason)
        sections["mentions"] = iter(open_mentions(access, search).mentions)
    return _document({"person": PersonOut.of_person(person)}, sections)


@in_org
def export_company(access: Access, asked: CompanyExport) -> Iterator[bytes]:
    """Its own memory, and what was learnt from that. Nothing of its people's is in it."""
    company = open_company(access, asked)
    spaces = Space.objects.filter(company=company).select_related("soul")
    if not access.is_admin:
        spaces = spaces.filter(soul__in=visible_souls(access))
    # The opening stands in for a grant, so an admin is shown what the operator would be.
    reader = Access.operator(access.org) if access.is_admin else access
    sections = _logged_sections(access, View(reader, list(spaces), is_bonded=False))
    people = list(people_of(access, company.name).values_list("user_id", flat=True))
    own = {name: sections[name] for name in ("memories", "files", "learnt", "inner_life")}
    return _document({"company": company.name, "people": people}, own)


def _logged_sections(reader: Access, view: View) -> dict[str, Iterator[object]]:
    note_all_read(reader, inspectable_in(view).values_list("public_id", flat=True))
    return sections_in(view)


def _document(head: dict[str, object], sections: dict[str, Iterator[object]]) -> Iterator[bytes]:
    yield to_json(head).removesuffix(b"}")
    for name, items in sections.items():
        yield f',\n"{name}": ['.encode()
        for number, item in enumerate(items):
            yield b"," * bool(number) + b"\n" + to_json(item)
        yield b"]"
    yield b"}\n"
