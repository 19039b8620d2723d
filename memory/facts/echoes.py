"""Telling what a person says from what they merely repeat."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from django.db.models import Q

from memory.embedders import current_embedder
from memory.facts.statements import AGENT_PROMISED, Kind, Owner, Reader, Statement
from memory.learning.language.words import sides_of
from memory.models import TRANSCRIPT, Memory, Space
from memory.packing import digests_of
from memory.recall.index import Corpus, open_corpus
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

    def warm_index(self) -> None:
        """Before any write or lock: what is read after one is not kept for the next slice."""
        if self._view.spaces:
            open_corpus(self._view, Q(), current_embedder().name)

    def has(self, statement: Statement, episode: Memory) -> bool:
        if (statement.details.kind, statement.details.owner) == (Kind.PROMISE, Owner.AGENT):
            return False
        phrase = Phrase(statement.quotation, self._access.org.language)
        if phrase(self._identity):
            return True
        if not (phrase.is_indexed and self._view.spaces):
            return False
        recallable = Memory.objects.filter(
            self._view.searchable, recorded_at__lt=episode.recorded_at
        )
        found = (
            memory
            for ids in chunks(self._with_terms_of(phrase), MEMORIES_COMPARED)
            for memory in recallable.filter(id__in=ids).order_by("id")
            if not _is_in_own_words(memory) and phrase(memory.content)
        )
        return any(
            phrase(m.content if m.significance is None else sides_of(m.content)[1])
            for m in islice(found, MEMORIES_COMPARED)
        )

    def _with_terms_of(self, phrase: Phrase) -> list[int]:
        """By recall's index, or each sentence would decrypt the terms of all that is in view."""
        wanted = np.unique(digests_of(phrase.terms))
        places, _ = np.unique(np.stack(self._corpus.holders(wanted)), axis=1)
        has_all = np.bincount(places, minlength=len(self._corpus)) == len(wanted)
        return sorted(self._corpus.columns["id"][has_all].tolist())

    @cached_property
    def _corpus(self) -> Corpus:
        return open_corpus(self._view, Q(), current_embedder().name)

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
