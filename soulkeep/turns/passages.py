"""Answering with no language model: the best passages, and where they are from."""

from contextlib import suppress

from django.conf import settings

from memory.agency.parties import Party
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


def answer_with_passages(party: Party, soul: str, said: Message, conversation: str | None) -> str:
    access, user_id = party.reader()
    query, found = clipped(text_of(said), settings.LIMITS.query_bytes).strip(), []
    if is_asking := bool(without_pleasantries(query)):
        asked = RecallQuery.of(
            query=query,
            user_id=user_id,
            layer=SEMANTIC,
            limit=QUOTED,
            min_relevance=LEAST_RELEVANCE,
        )
        found = recall(access, soul, asked)
    if user_id or access.person:
        with suppress(Refusal):  # A pause or a secret, say. They still get their answer.
            observe(
                access,
                soul,
                Exchange.of(messages=[said], user_id=user_id, conversation=conversation),
            )
    return "\n\n".join(map(_quoted, found)) or (
        NOTHING_FOUND if is_asking or not query else GREETING
    )


def _quoted(memory: RecalledMemory) -> str:
    source = memory.source or f"remembered on {memory.occurred_at:%-d %B %Y}"
    return f"{memory.content}\n({source})"
