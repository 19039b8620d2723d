"""Reading the files that memories carry. Whoever may look at a memory may have its file."""

from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from memory.media.storage import content_of
from memory.media.types import EXTENSIONS
from memory.models import MediaFile, Memory
from memory.read_log import note_ids_read
from memory.selectors.memories import inspect_memory, inspectable_in
from memory.selectors.spaces import View
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import NotFound


class Served(NamedTuple):
    name: str
    type: str
    content: bytes


def access_file(view: View, memory_id: UUID) -> Served:
    with org_transaction(view.access.org.id):
        memory = inspect_memory(view, memory_id)
    if (served := file_of(view.access, memory)) is None:
        raise NotFound("This memory has no picture or sound.")
    note_ids_read(view.access, [memory_id])
    return served


def file_of(access: Access, memory: Memory) -> Served | None:
    """Of a memory that the caller has been allowed."""
    with org_transaction(access.org.id):
        file = MediaFile.objects.filter(id__in=[memory.file_id]).first()
    if file is None or memory.file_type not in EXTENSIONS:
        return None
    name = f"{memory.public_id}.{EXTENSIONS[memory.file_type]}"
    return Served(name, memory.file_type, content_of(file))


def files_for_download(view: View) -> Iterator[object]:
    """One at a time, and once however many versions carry it."""
    with org_transaction(view.access.org.id):
        carrying = inspectable_in(view).filter(file_id__isnull=False)
        firsts = {memory.file_id: memory for memory in carrying}
    for memory in firsts.values():
        if file := file_of(view.access, memory):
            described = {"memory_id": memory.public_id, "name": file.name, "type": file.type}
            yield described | {"base64": b64encode(file.content).decode()}
