"""Remembering a picture or a sound."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from memory.media.reading import ReadFile, read_file
from memory.media.schemas import NewMedia, StoredMedia
from memory.schemas import NewMemory
from memory.selectors.usage import count_media_bytes, count_stored
from memory.services.remember import remember
from memory.services.spaces import place
from orgs.access import Access, in_org
from orgs.screening import Screen
from orgs.services.quotas import check_quota
from orgs.tenancy import org_transaction
from souls.selectors.souls import writable_soul


def remember_media(access: Access, reference: str, content: bytes, new: NewMedia) -> StoredMedia:
    """Keep a file as a memory of its caption and its words. No transaction may be open."""
    return keep_media(access, reference, read_media(access, reference, content, new), new)


def read_media(access: Access, reference: str, content: bytes, new: NewMedia) -> ReadFile:
    """The slow half. Whoever could not store it is refused before any of it is decoded."""
    screen = Screen.of(access.org)
    with rehearsal(access):
        place(access, writable_soul(access, reference), [_memory(screen.value(new), "-")])
        check_quota(access, "memories", 1, count_stored)
        check_quota(access, "media_bytes", 1, count_media_bytes)
    return read_file(access, content, screen)


@in_org
def keep_media(access: Access, reference: str, read: ReadFile, new: NewMedia) -> StoredMedia:
    item = _memory(new, read.content_with(new.caption))
    [(memory, _)] = remember(access, reference, [item], file=read.file)
    return StoredMedia.of_memory(memory, text=read.text, warnings=read.warnings)


@contextmanager
def rehearsal(access: Access) -> Iterator[None]:
    """For learning what a write would meet. Nothing of it stays."""
    with org_transaction(access.org.id), transaction.atomic():
        yield
        transaction.set_rollback(True)


def _memory(new: NewMedia, content: str) -> NewMemory:
    fields = {name: value for name, value in new if name != "caption"}
    return NewMemory.model_construct(set(fields) | {"content"}, content=content, **fields)
