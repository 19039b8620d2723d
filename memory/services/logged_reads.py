"""Reads that are put on the record: a memory's versions, and what a soul knows of a person."""

from uuid import UUID

from memory.governing_schemas import History, VersionedMemory
from memory.read_log import note_opened, note_read
from memory.selectors.memories import history_in
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from souls.schemas import SoulOut
from souls.selectors.souls import describe_soul


@in_org
def read_history(
    access: Access, reference: str, memory_id: UUID, user_id: str | None, company: str | None = None
) -> History:
    view = open_view(access, reference, user_id, company=company)
    versions = [VersionedMemory.of_memory(memory) for memory in history_in(view, memory_id)]
    note_read(view.access, versions)
    return History(versions=versions)


def read_soul(access: Access, reference: str, user_id: str | None) -> SoulOut:
    """With its core memory, which for a person includes their own `human` text."""
    soul = describe_soul(access, reference, user_id=user_id)
    note_core_read(access, user_id)
    return soul


def note_core_read(access: Access, user_id: str | None) -> None:
    note_opened(on_behalf_of(access, user_id))
