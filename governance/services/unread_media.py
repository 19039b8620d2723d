"""Reading the pictures and sounds that nothing could read when they were sent."""

from uuid import UUID

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from governance.services.memories import supersede
from memory.governing_schemas import Correction
from memory.media.reading import ReadFile, find_text
from memory.media.selectors import file_of
from memory.media.types import noun_for
from memory.models import EPISODIC, MediaDraft, Memory
from orgs.access import Access
from orgs.screening import Screen
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Refusal
from soulkeep.lib.progress import counted
from souls.selectors.souls import writable_soul

REASON = "Its file has now been read."


class MediaRead(BaseModel):
    read: int
    unread: dict[UUID, str] = Field(description="Why each of the other memories is as it was.")


def read_unread_media(access: Access, reference: str) -> MediaRead:
    """For the operator, with no transaction open. Each memory is corrected with its words."""
    with org_transaction(access.org.id):
        waiting = list(_unread(writable_soul(access, reference).id))
    unread = {}
    for memory in counted(waiting, "Reading", len(waiting)):
        try:
            _read(access, memory)
        except Refusal as refusal:
            unread[memory.public_id] = refusal.detail
    return MediaRead(read=len(waiting) - len(unread), unread=unread)


def _unread(soul_id: UUID) -> QuerySet[Memory]:
    """Not an exchange or a passage, which take no correction, nor a copy, which follows its own."""
    proposed = Memory.objects.filter(state=Memory.State.PENDING_REVIEW, replaces__isnull=False)
    return (
        Memory.objects.filter(space__soul=soul_id, state=Memory.State.ACTIVE, file_reader=None)
        .filter(file_id__isnull=False, document=None, origin=None)
        .exclude(layer=EPISODIC)
        .exclude(id__in=proposed.values("replaces"))
        .select_related("space__owner", "space__company")
        .order_by("id")
    )


def _read(access: Access, memory: Memory) -> None:
    if (file := file_of(access, memory)) is None:
        raise Conflict("Its file has since been deleted.")
    found = find_text(access, MediaDraft(file.type, file.content))
    if not found.text:
        raise Conflict(found.why_unread if found.reader is None else "No words were found in it.")
    if Screen.lenient(access.org).value(found.text) != found.text:
        raise Conflict("It seems to hold a secret; forget it.")
    read = ReadFile(None, noun_for(file.type), found.text, [])
    caption = "" if memory.content == read.placeholder else memory.content
    owner, company = memory.space.owner, memory.space.company
    correction = Correction.of(
        content=read.content_with(caption),
        reason=REASON,
        user_id=owner and owner.user_id,
        company=company and company.name,
    )
    soul = str(memory.space.soul_id)
    supersede(access, soul, memory.public_id, correction, file_reader=found.reader)
