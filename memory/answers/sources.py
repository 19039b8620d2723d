"""Finding what an answer drew on, among what its agent was shown and what it said before."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from memory.answers.drawing import Reply
from memory.embedders import EmbedderUnavailable, current_embedder
from memory.facts.statements import is_agents_promise
from memory.learning.language.words import sides_of
from memory.models import EPISODIC, Memory, Space
from memory.passages import passages_of
from memory.recall.index import exact_cosines
from memory.redacting import REDACTED
from soulkeep.lib.prepared import Prepared, fetch
from souls.models import ChainEntry

# A client sends earlier answers back in its messages, so this many are always compared.
RECENT = 10
# The similarity, from 0 (chance) to 1, at which a memory is on an exchange's matter.
CLOSE = 0.35

_MEMORIES = Prepared(Memory.objects.all(), "space")
_RECENT = """
SELECT public_id FROM memory_memory WHERE space_id = %s AND exchange_id IS NOT NULL
ORDER BY id DESC LIMIT %s
"""
# Whoever is changing one may be waiting for the caller's space, so this must not wait for them.
_HOLD = "SELECT id FROM memory_memory WHERE id = ANY(%s) ORDER BY id FOR SHARE SKIP LOCKED"


class Shown(NamedTuple):
    """The memories that an agent had before it as it answered."""

    ids: Sequence[UUID] = ()
    at: datetime | None = None
    # It had earlier messages too.
    has_dialogue: bool = False
    # Those that are close in meaning to the exchange, whatever their words.
    close: Collection[UUID] = ()

    def compared_with(self, said: str, reply: str) -> "Shown":
        """Before any lock is taken, since an embedder may be slow."""
        embedder, texts = current_embedder(), [f"{said}\n{reply}", reply]
        if not (self.ids and reply.strip()):
            return self
        try:
            vectors = embedder.embed_passages([passages_of(text)[0] for text in texts])
            least = embedder.chance + CLOSE * (1 - embedder.chance)
        except EmbedderUnavailable:
            return self
        shown, by_space = _read(self.ids).values(), defaultdict(list)
        for memory in shown:
            by_space[memory.space].append(memory.id)
        cosines = [exact_cosines(vector, embedder.name, by_space) for vector in vectors]
        close = {m.public_id for m in shown if any(each[m.id] >= least for each in cosines)}
        return self._replace(close=close)


NOTHING = Shown()


def sources_of(
    space: Space, said: str, reply: str, shown: Shown, language: str
) -> list[Memory] | None:
    """They cannot change until commit. None if the reply may hold words that have been erased."""
    if not reply.strip():
        return []
    recent_ids = [public_id for (public_id,) in fetch(_RECENT, [space.id, RECENT])]
    known = _read([*shown.ids, *recent_ids])
    if not known.keys() >= set(shown.ids):
        return None
    seen = [known[public_id] for public_id in shown.ids]
    if _were_redacted(space, seen, shown.at):
        return None
    if not known:
        return []
    known |= _read({i for m in known.values() if m.exchange_id for i in m.sources} - known.keys())
    search = _Search(space, Reply(said, reply, language), shown, known)
    search.among_shown(seen)
    search.among_recent([known[public_id] for public_id in recent_ids if public_id in known])
    return hold(list(search.found.values()))


class _Search:
    def __init__(self, space: Space, reply: Reply, shown: Shown, known: dict[UUID, Memory]) -> None:
        self._space, self._reply, self._shown, self._known = space, reply, shown, known
        self.found: dict[int, Memory] = {}

    def among_shown(self, seen: Sequence[Memory]) -> None:
        """Exchanges count only for what nothing else explains, or each would hang from the last."""
        reply, answers = self._reply, [memory for memory in seen if memory.exchange_id]
        own = [m for m in seen if self._is_own(m) and m.layer == EPISODIC and not m.exchange_id]
        self._add([m for m in seen if m not in [*answers, *own] and self._bears_on(m)])
        for answer in answers:
            if reply.takes_from(sides_of(answer.content)[1]) or self._is_on_the_matter(answer):
                self._add(self._sources(answer))
        for exchange in [*own, *answers]:
            said, answered = sides_of(exchange.content)
            if reply.repeats(answered) or (not exchange.exchange_id and reply.has_from(said)):
                self.found[exchange.id] = exchange

    def among_recent(self, answers: Sequence[Memory]) -> None:
        """Newest first. Their sources may have ended, or be closed to this reader by now."""
        for answer in answers:
            for source in self._sources(answer):
                is_active = source.state == Memory.State.ACTIVE
                is_told = self._reply.repeats(answer.content, source.content, by_names=is_active)
                if is_told and not self._tells_of_change(source):
                    self._add([source])
        if answers and self._shown.has_dialogue and self._reply.is_a_follow_up:
            self._add([m for m in self._sources(answers[0]) if m.state == Memory.State.ACTIVE])

    def _tells_of_change(self, old: Memory) -> bool:
        """As in "from 40 seats to 55": it knows what took the place of the person's fact."""
        is_replaced = old.state == Memory.State.SUPERSEDED and self._is_own(old)
        newer = (m for m in self.found.values() if m.line == old.line and m.id > old.id)
        return is_replaced and any(self._reply.has_news(m.content, old.content) for m in newer)

    def _bears_on(self, memory: Memory) -> bool:
        if self._reply.takes_from(memory.content):
            return True
        if self._is_own(memory):
            # A person who states a change speaks of the very fact that their words will replace.
            return self._reply.is_about(memory.content, only_if_asked=True)
        return self._is_on_the_matter(memory)

    def _is_own(self, memory: Memory) -> bool:
        """Whoever reads the answer may then read this, so less is at stake."""
        return memory.space_id == self._space.id and self._space.owner_id is not None

    def _is_on_the_matter(self, memory: Memory) -> bool:
        return memory.public_id in self._shown.close or self._reply.is_about(memory.content)

    def _sources(self, answer: Memory) -> list[Memory]:
        cited = (self._known[i] for i in answer.sources if i in self._known)
        return [source for source in cited if source.id != answer.exchange_id]

    def _add(self, sources: Sequence[Memory]) -> None:
        self.found |= {source.id: source for source in sources}
        self._reply.explain_by(m.content for m in sources if not _may_be_stale(m))


def _may_be_stale(memory: Memory) -> bool:
    """It outlasts the facts that it names, and so cannot excuse a reply for repeating one."""
    is_overtaken = memory.layer == EPISODIC and memory.overtaken_by_id is not None
    return is_overtaken or is_agents_promise(memory.metadata)


def _read(public_ids: Collection[UUID]) -> dict[UUID, Memory]:
    found = _MEMORIES.filter(Q(public_id__in=public_ids)) if public_ids else []
    return {memory.public_id: memory for memory in found}


def _were_redacted(space: Space, seen: Sequence[Memory], since: datetime | None) -> bool:
    """What they said when they were shown can then no longer be compared."""
    cut = {str(memory.public_id) for memory in seen if REDACTED in memory.content}
    if not (cut and since):
        return False
    entries = ChainEntry.objects.filter(chain__soul=space.soul_id, action="memory.redact")
    later = entries.filter(timestamp__gte=since)
    return any(not cut.isdisjoint(entry.payload["rewritten"]) for entry in later)


def hold(sources: Sequence[Memory]) -> list[Memory] | None:
    """As they are now, or None if one is being changed. A later change will find what cites it."""
    if not sources:
        return []
    if len(fetch(_HOLD, [[source.id for source in sources]])) < len(sources):
        return None
    now = _read([source.public_id for source in sources])
    is_same = all(now[source.public_id].content == source.content for source in sources)
    return [now[source.public_id] for source in sources] if is_same else None
