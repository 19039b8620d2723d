"""A memory's versions, read on the record."""

from uuid import UUID

from memory.governing_schemas import History, VersionedMemory
from memory.read_log import note_read
from memory.selectors.memories import history_in
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org


@in_org
def read_history(access: Access, reference: str, memory_id: UUID, user_id: str | None) -> History:
    view = open_view(access, reference, user_id)
    versions = [VersionedMemory.of_memory(memory) for memory in history_in(view, memory_id)]
    note_read(view.access, versions)
    return History(versions=versions)
