"""Telling that two memories are one fact. No database."""

import unicodedata
from uuid import UUID, uuid5

from memory.models import SEMANTIC, Memory


def fingerprint_of(memory: Memory, as_if_in: UUID | None = None) -> UUID | None:
    """Only facts can repeat: the same words said twice are two episodes."""
    # And to call one a duplicate of a memory that is withheld would give that memory away.
    is_withheld = memory.sensitivity != Memory.Sensitivity.NORMAL or (
        not memory.space.owner_id and memory.visibility != Memory.Visibility.PUBLIC
    )
    if memory.layer != SEMANTIC or memory.document_id or is_withheld or memory.needs:
        return None
    if memory.file_id:  # Two pictures may have one caption.
        return None
    # The same words about two people are two facts: one must not be shown, or erased, for both.
    text = unicodedata.normalize("NFC", memory.content.strip())
    return uuid5(as_if_in or memory.space_id, f"{memory.subject_id}\n{memory.domain}\n{text}")
