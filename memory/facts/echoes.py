"""Telling what a person says from what they merely repeat."""

from dataclasses import replace
from functools import cached_property

from django.db.models import Q

from memory.facts.statements import AGENT_PROMISED, Kind, Owner, Reader, Statement
from memory.learning.language.words import sides_of
from memory.models import TRANSCRIPT, Memory, Space
from memory.selectors.forgetting import holding
from memory.selectors.spaces import View, open_view
from memory.wording import Phrase
from orgs.access import Access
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
        in_own_words = Q(metadata__contains={"read_by": Reader.CLASSIFIER}) & ~Q(
            content__startswith=AGENT_PROMISED
        )
        recallable = Memory.objects.filter(
            self._view.searchable, recorded_at__lt=episode.recorded_at
        )
        recallable = recallable.exclude(Q(layer=TRANSCRIPT, speaker="user") | in_own_words)
        spaces = [space.id for space in self._view.spaces]
        ids = list(holding(phrase, spaces, recallable, most=MEMORIES_COMPARED))
        texts = Memory.objects.filter(id__in=ids).values_list("content", "significance")
        return any(
            phrase(text if weighed is None else sides_of(text)[1]) for text, weighed in texts
        )

    @cached_property
    def _view(self) -> View:
        return open_view(self._access, str(self._soul.id), None)

    @cached_property
    def _identity(self) -> str:
        soul = self._soul
        human = core_memory(self._view.access, soul).human
        return "\n".join([soul.persona, soul.origin_story, soul.prime_directive, human])
