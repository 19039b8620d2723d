"""Telling what a person says from what they merely repeat."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

from memory.facts.statements import AGENT_PROMISED, Kind, Owner, Reader, Statement
from memory.learning.language.words import sides_of
from memory.models import TRANSCRIPT, Memory, Space
from memory.selectors.forgetting import holding
from memory.selectors.spaces import View, open_view
from memory.wording import Phrase
from orgs.access import Access
from soulkeep.lib.chunks import chunks
from souls.selectors.souls import core_memory

MEMORIES_COMPARED = 20


class Echoes:
    """Sentences that stand in the soul's prompt, or in a memory that it could recall.

    What people themselves said does not count, as they may well say it again.
    """

    def __init__(self, access: Access, space: Space) -> None:
        self._access, self._soul = replace(access, person=space.owner), space.soul

    def has(self, statement: Statement, episode: Memory) -> bool:
        if (statement.details.kind, statement.details.owner) == (Kind.PROMISE, Owner.AGENT):
            return False
        phrase = Phrase(statement.quotation, self._access.org.language)
        if phrase(self._identity):
            return True
        if not phrase.is_indexed:
            return False
        recallable = Memory.objects.filter(
            self._view.searchable, recorded_at__lt=episode.recorded_at
        )
        spaces = [space.id for space in self._view.spaces]
        found = (
            memory
            for ids in chunks(holding(phrase, spaces, recallable), MEMORIES_COMPARED)
            for memory in Memory.objects.filter(id__in=ids).order_by("id")
            if not _is_in_own_words(memory)
        )
        return any(
            phrase(m.content if m.significance is None else sides_of(m.content)[1])
            for m in islice(found, MEMORIES_COMPARED)
        )

    @cached_property
    def _view(self) -> View:
        return open_view(self._access, str(self._soul.id), None)

    @cached_property
    def _identity(self) -> str:
        soul = self._soul
        human = core_memory(self._view.access, soul).human
        return "\n".join([soul.persona, soul.origin_story, soul.prime_directive, human])


def _is_in_own_words(memory: Memory) -> bool:
    if memory.layer == TRANSCRIPT and memory.speaker == "user":
        return True
    is_quoted = memory.metadata.get("read_by") == Reader.CLASSIFIER
    return is_quoted and not memory.content.startswith(AGENT_PROMISED)
