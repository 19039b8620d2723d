"""Answering with no language model: the best passages, and where they are from."""

from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from memory.agency.parties import Party
from memory.context.blocks import without_ours
from memory.context.messages import Message, text_of
from memory.learning.language.words import without_pleasantries
from memory.learning.schemas.learning import Exchange
from memory.models import SEMANTIC
from memory.observe import observe
from memory.recall.search import recall
from memory.schemas import RecalledMemory, RecallQuery
from soulkeep.lib.errors import Refusal
from soulkeep.lib.schemas import clipped

QUOTED, LEAST_RELEVANCE = 3, 0.3
NOTHING_FOUND = "I found nothing on that."
GREETING = "Hello. Ask me something, and I will look it up."


class Passages(NamedTuple):
    text: str
    memory_ids: list[UUID]
    episode_id: UUID | None


def answer_with_passages(
    party: Party, soul: str, said: Message, conversation: str | None
) -> Passages:
    access, user_id = party.reader()
    query = clipped(without_ours(text_of(said)), settings.LIMITS.query_bytes).strip()
    found, kept = [], []
    if is_asking := bool(without_pleasantries(query)):
        # No facts are drawn from what is said in a room, so there the words themselves are quoted.
        asked = RecallQuery.of(
            query=query,
            user_id=user_id,
            layer=SEMANTIC if party.room is None else None,
            min_relevance=LEAST_RELEVANCE,
        )
        found = list(filter(_could_answer, recall(access, soul, asked)))[:QUOTED]
    if user_id or access.person:
        exchange = Exchange.of(messages=[said], user_id=user_id, conversation=conversation)
        with suppress(Refusal):  # A pause or a secret, say. They still get their answer.
            kept = observe(access, soul, exchange).memory_ids
    text = "\n\n".join(map(_quoted, found)) or (
        NOTHING_FOUND if is_asking or not query else GREETING
    )
    return Passages(text, [memory.id for memory in found], next(iter(kept), None))


def _could_answer(memory: RecalledMemory) -> bool:
    """An earlier question is the best match for the same question."""
    return memory.layer == SEMANTIC or not memory.content.rstrip().endswith("?")


def _quoted(memory: RecalledMemory) -> str:
    source = memory.source or f"remembered on {memory.occurred_at:%-d %B %Y}"
    return f"{memory.content}\n({source})"
