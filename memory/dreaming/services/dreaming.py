"""The stages of a dream: gather and find patterns, synthesize, consolidate, archive."""

from collections import Counter, defaultdict
from datetime import timedelta
from uuid import UUID

from django.db.models import Count, Max

from memory.dreaming import patterns
from memory.dreaming.selectors.material import (
    PLAIN,
    due_for_archive,
    is_full,
    opening_of,
    repeats_in,
    withdrawn_memories,
)
from memory.dreaming.services.repeats import fold_repeats
from memory.dreaming.services.stages import CHANGED_AT_ONCE, Reading, Stage
from memory.learning.language.entities import chart_of
from memory.learning.models import Edge, Mention, Part
from memory.learning.selectors.graph import USER
from memory.learning.services import graph
from memory.models import PROCEDURAL, SEMANTIC, Memory
from memory.services.sources import drawn_from
from memory.write import Writing

PROCEDURE_PREFIX = "[dream] A reply that keeps being given: "
TOPICS_KEPT = 30
MOST_SUPPORTING = 20
MOST_GRAPH_FINDINGS = 20


class Charting(Reading):
    def think(self) -> None:
        self._charts = [
            (memory, graph.with_given_entities(chart_of(opening_of(memory)), memory.entities))
            for memory in self.memories
            if not self.run.is_dry
        ]

    def commit(self) -> bool:
        return super().commit() and is_full(self.memories)

    def write(self) -> None:
        graph.store_charts(self._charts)


class Recharting(Charting):
    @property
    def _is_incremental(self) -> bool:
        return False


class Reviewing(Charting):
    def think(self) -> None:
        super().think()
        self.tallies["memories"] += len(self.memories)
        self._procedures: list[patterns.Pattern] = []
        if not self.new:
            return
        episodes = self.episodes()
        topics = self.with_news(patterns.topics(episodes))
        self._procedures = self.with_news(patterns.procedures(episodes, self.access.org.language))
        for kind, found in [("topic", topics[:TOPICS_KEPT]), ("procedure", self._procedures)]:
            for pattern in found:
                self.find_pattern(kind, pattern)
        for trend in patterns.trends(episodes):
            self.find("trend", trend.episodes[0].id, label=trend.label)
        times = [memory.occurred_at for memory in self.new]
        self.tallies.update(
            topics=len(topics),
            planning=sum(patterns.is_planning(opening_of(memory)) for memory in self.new),
            hours=round((max(times) - min(times)) / timedelta(hours=1)),
        )

    def commit(self) -> bool:
        self._procedures = self._unknown(self._procedures) if self.run.synthesizes else []
        self.tallies["procedures"] += len(self._procedures)
        return super().commit()

    def write(self) -> None:
        super().write()
        with Writing(self.access, self.run.soul, run=str(self.run.id)) as writing:
            for pattern in self._procedures:
                worded, *others = self.members(pattern)
                confidence = patterns.procedure_confidence(len(pattern.episodes))
                procedure = drawn_from(
                    worded,
                    content=PROCEDURE_PREFIX + pattern.label,
                    layer=PROCEDURAL,
                    importance=min(max(int(8 * confidence), 4), 8),
                    confidence=confidence,
                )
                writing.derive(procedure, needed=[worded], supporting=others[:MOST_SUPPORTING])

    def _unknown(self, found: list[patterns.Pattern]) -> list[patterns.Pattern]:
        """In any state, so that one which was retired or rejected does not come back."""
        if not found:
            return []
        language = self.access.org.language
        procedures = Memory.objects.filter(space=self.space, layer=PROCEDURAL)
        known = {
            patterns.signature_of(text.removeprefix(PROCEDURE_PREFIX), language)
            for text in procedures.values_list("content", flat=True).iterator()
            if text.startswith(PROCEDURE_PREFIX)
        }
        return [p for p in found if patterns.signature_of(p.label, language) not in known]


class Deduplicating(Stage):
    @classmethod
    def is_needed(cls, part: Part) -> bool:
        tallies = Counter(part.tallies)
        return tallies["memories"] > tallies["episodes"]

    def read(self) -> None:
        self._repeats = repeats_in(Memory.objects.filter(space=self.space, layer=SEMANTIC))

    def commit(self) -> bool:
        if self.run.is_dry or not self._repeats:
            self.tallies["deduplicated"] += len(self._repeats)
            return False
        pairs = list(self._repeats.items())[:CHANGED_AT_ONCE]
        plain = Memory.objects.filter(PLAIN).select_related("space").defer("content")
        standing = plain.in_bulk({i for pair in pairs for i in pair})
        twins = {standing[a]: standing[b] for a, b in pairs if {a, b} <= standing.keys()}
        fold_repeats(self.access, self.run.soul, twins)
        self.tallies["deduplicated"] += len(twins)
        return len(self._repeats) > len(pairs)


class TidyingGraph(Stage):
    def commit(self) -> bool:
        withdrawn = withdrawn_memories([self.space])
        if self.run.is_dry:
            self.tallies["pruned"] += Edge.objects.filter(memory__in=withdrawn).count()
        else:
            self.tallies["pruned"] += graph.remove_from_graph(withdrawn)
        if self.part.tallies.get("memories"):
            self._merge_spellings()
            self._note_repeated_edges()
        return False

    def _merge_spellings(self) -> None:
        """Names that differ in case or accents are one node already; this settles its spelling."""
        mentions = Mention.objects.filter(space_id=self.space.id)
        spellings = defaultdict[UUID, dict[str, list[int]]](lambda: defaultdict(list))
        for key, name, memory_id in mentions.values_list("key_digest", "name", "memory").iterator():
            spellings[key][name].append(memory_id)
        varied = [(key, names) for key, names in spellings.items() if len(names) > 1]
        for key, names in varied[:MOST_GRAPH_FINDINGS]:
            ranked = ((len(ids), not name.islower(), name) for name, ids in names.items())
            best, *others = (name for *_, name in sorted(ranked, reverse=True))
            for name in others:
                self.find("merge", max(names[name]), names=[name, best])
                if not self.run.is_dry:
                    mentions.filter(key_digest=key, memory__in=names[name]).update(name=best)

    def _note_repeated_edges(self) -> None:
        plain = Memory.objects.filter(PLAIN, space=self.space)
        edges = Edge.objects.filter(space_id=self.space.id, memory__in=plain)
        same = ("source_digest", "relation_digest", "target_digest")
        grouped = edges.values(*same).annotate(n=Count("memory"), last=Max("memory"))
        for group in grouped.filter(n__gt=1).order_by("-last")[:MOST_GRAPH_FINDINGS]:
            count, memory_id = group["n"], group["last"]
            edge = edges.get(memory=memory_id, **{name: group[name] for name in same})
            spelt = dict(Mention.objects.filter(memory=memory_id).values_list("key", "name"))
            ends = [spelt.get(key, USER) for key in (edge.source, edge.target)]
            told = f"{edge.relation}, in {count} memories"
            self.find("strengthened", memory_id, names=[*ends, told])


class Archiving(Stage):
    """An archived episode is still found by a query that matches it, but loses a near-tie."""

    def commit(self) -> bool:
        due = due_for_archive().filter(space=self.space)
        if self.run.is_dry or not self.run.archives:
            self.tallies["archived"] += due.filter(PLAIN).count() * self.run.archives
            return False
        return self.archive(due, "archived")
