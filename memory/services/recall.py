"""Reading memories, on the record."""

from uuid import UUID

from memory.governing_schemas import History, VersionedMemory
from memory.recall.search import search_in
from memory.schemas import RecalledMemory, RecallQuery
from memory.selectors.memories import history_in
from memory.selectors.spaces import View, open_view
from memory.services.reads import note_read
from orgs.access import Access, in_org


def recall(
    access: Access, reference: str, query: RecallQuery, *, is_trial: bool = False
) -> list[RecalledMemory]:
    served = access

    def opener() -> View:
        nonlocal served
        view = open_view(access, reference, query.user_id, query.audience)
        served = view.access
        return view

    found = search_in(access, opener, query)
    # Trying a query out, or looking into the past, is no use of a memory now.
    note_read(served, found, is_use=not (is_trial or query.as_of))
    return found


@in_org
def read_history(access: Access, reference: str, memory_id: UUID, user_id: str | None) -> History:
    view = open_view(access, reference, user_id)
    versions = [VersionedMemory.of_memory(memory) for memory in history_in(view, memory_id)]
    note_read(view.access, versions)
    return History(versions=versions)
