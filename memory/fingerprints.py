"""Telling that two memories are one fact."""

import unicodedata
from uuid import UUID, uuid5

from memory.models import SEMANTIC, Memory
from orgs.encryption.fields import keyed_digest


def fingerprint_of(memory: Memory) -> UUID | None:
    """Keyed, so that it confirms no guess."""
    fact = fact_in(memory)
    return None if fact is None else keyed_digest(memory.space, fact)


def unkeyed_fingerprint_of(memory: Memory) -> UUID | None:
    """As a row has it that is not yet encrypted."""
    fact = fact_in(memory)
    return None if fact is None else uuid5(memory.space_id, fact)


def fact_in(memory: Memory) -> str | None:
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
    return f"{memory.subject_id}\n{memory.domain}\n{text}"
