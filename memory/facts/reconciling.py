"""Keeping a speaker's statements: as new facts, as more evidence, or in place of earlier ones."""

from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memory.answers.moving import move_answers_to_sources
from memory.facts import rules
from memory.facts.comparing import Comparer, Effect, Side
from memory.facts.rules import ATTRIBUTES, EMPLOYER, HOME, MOVE
from memory.facts.selectors import Known, known_of
from memory.facts.statements import Details, Kind, Statement, Typed
from memory.learning.language import names
from memory.learning.language.entities import Entity, Link, chart_of
from memory.learning.models import Claim, Edge, Mention
from memory.learning.selectors.graph import node_of
from memory.learning.services.graph import store_charts, store_fact_edge
from memory.models import SEMANTIC, Memory, Source, Space
from memory.services.sources import cite, confirmed, drawn_from, store_links
from memory.terms import tokens_of
from memory.wording import Phrase
from memory.write import Writing
from orgs.encryption.fields import digests_of
from soulkeep.lib.prepared import insert

State = Memory.State
FIRST_CONFIDENCE = 0.7
# The same sentence again within this time, or in the same conversation, is no new evidence.
OCCASION = timedelta(hours=24)
# Past this, another source changes the confidence by under a thousandth.
MOST_SOURCES = 10


class Facts:
    """One speaker's facts in a space, whose lock the caller holds."""

    def __init__(
        self, writing: Writing, space: Space, subject_id: UUID | None, comparer: Comparer
    ) -> None:
        self._writing, self.space, self.comparer = writing, space, comparer
        self._speaker = node_of(space.owner_id or subject_id)
        self.known = known_of(space, subject_id)

    def learn(
        self,
        statement: Statement,
        episode: Memory,
        *,
        also_from: Sequence[Memory] = (),
        advice: Mapping[int, Effect] | None = None,
    ) -> Known:
        """`advice` is what a model says that it does to each fact that the model was shown."""
        said_at = episode.occurred_at
        if statement.typed and (meant := self._meaning_of_move(statement.typed, said_at)):
            statement = rules.restated(statement, meant)
        effects = self._effects(statement, episode, advice or {})
        later = [(k, effect) for k, effect in effects if k.said_at > said_at and k.claim]
        successor = next((k.memory for k, effect in later if effect == Effect.REPLACES), None)
        if same := next((k for k in self.known if _repeats(statement, k, successor)), None):
            fact = self.confirm(same, episode, statement.quotation)
        else:
            fact = self._add(statement, episode, also_from, successor)
        for newer, effect in later[::-1]:
            self.overtake(fact.memory, newer.memory, is_sure=effect >= Effect.OVERTAKES)
        for old, effect in effects:
            if old.said_at < said_at:
                self._end_edges(old, statement, effect, self._holds_from(statement, episode))
                if effect == Effect.REPLACES:
                    # The reply to this news knew of it, and so is not outdated by it.
                    move_answers_to_sources(old.memory, episode)
                    self.replace(old.memory, fact.memory)
                else:
                    self.overtake(old.memory, fact.memory, is_sure=effect == Effect.OVERTAKES)
        if statement.typed and statement.typed.attribute in {HOME, EMPLOYER}:
            self._settle_moves()
        return fact

    def confirm(self, known: Known, episode: Memory, words: str) -> Known:
        fact, claim, said_at = known.memory, known.claim, episode.occurred_at
        if claim is None:  # It was remembered, and so owes nothing to any episode.
            return known
        if said_at > claim.stated_at:
            claim.stated_at = said_at
            Memory.objects.filter(id=fact.id).update(overtaken_by=None)
            Claim.objects.filter(memory=fact).update(stated_at=said_at)
        Edge.objects.filter(memory=fact, valid_from__gt=said_at).update(valid_from=said_at)
        if len(fact.sources) < MOST_SOURCES and self._is_independent(fact, episode, words):
            store_links(cite(fact, supporting=[episode]))
            fact.confidence = confirmed(fact.confidence)
        else:  # No new evidence, but the fact must not expire while these words stand.
            link = Source(org_id=fact.org_id, memory=fact, source=episode, is_needed=False)
            insert([link], ignore_conflicts=True)
        fact.save(update_fields=["sources", "confidence"])
        return known

    def replace(self, old: Memory, fact: Memory) -> None:
        if old.state == State.ACTIVE:
            self._writing.changing.end([old], State.SUPERSEDED)
        elif old.line:
            return
        versions = Q(id=old.id) | Q(line=old.line) if old.line else Q(id=old.id)
        old.line = _line_of(fact)
        Memory.objects.filter(versions).update(line=old.line)
        Memory.objects.filter(overtaken_by=old).exclude(id=fact.id).update(overtaken_by=fact)
        self.overtake(old, fact)

    def overtake(self, old: Memory, fact: Memory, *, is_sure: bool = True) -> None:
        """`fact` now leads it, and the episodes that said it. No guess undoes what is sure."""
        said_it = Q(public_id__in=set(old.sources) - set(fact.sources))
        led = Memory.objects.filter(Q(id=old.id) | said_it)
        led = led if is_sure else led.exclude(is_surely_overtaken=True, overtaken_by__isnull=False)
        led.update(overtaken_by=fact, is_surely_overtaken=is_sure)

    def bears_on_known(self, statement: Statement, episode: Memory) -> bool:
        return any(
            effect >= Effect.OVERTAKES for _, effect in self._effects(statement, episode, {})
        )

    def _effects(
        self, statement: Statement, episode: Memory, advice: Mapping[int, Effect]
    ) -> list[tuple[Known, Effect]]:
        """For each fact on the same matter, what the later of the two does to the earlier."""
        # Two values in one breath are both meant.
        others = [
            known
            for known in self.known
            if known.memory.state in {State.ACTIVE, State.SUPERSEDED}
            and episode.public_id not in known.memory.sources
            and not _repeats(statement, known, None)
        ]
        # Promises are alike in all but a word or two, and to lose sight of one is costly.
        comparable = [
            known
            for known in others
            if known.is_active and Kind.PROMISE not in {statement.details.kind, known.details.kind}
        ]
        near = self.comparer.nearest(statement.text, [k.memory.content for k in comparable])
        own, found = Side(statement.text, _clauses(statement), bool(statement.typed)), []
        for known in others:
            is_earlier = known.said_at < episode.occurred_at
            sides = (_side(known), own) if is_earlier else (own, _side(known))
            advised = advice.get(known.memory.id)
            if advised == Effect.REPLACES:
                effect = self.comparer.second_opinion(*sides)
            else:
                is_near = advised is None and known.is_active and known.memory.content in near
                effect = max(self.comparer.effect(*sides, is_near=is_near), advised or Effect.NONE)
            # What someone remembered or pinned is for them to retire, and an item is to be closed.
            is_item = advised is None and (statement.details.is_item or known.details.is_item)
            if known.claim is None or is_item or (known.memory.is_pinned and not known.typed):
                effect = min(effect, Effect.OVERTAKES)
            if effect == Effect.REPLACES or (effect and known.is_active):
                found.append((known, effect))
        return found

    def _add(
        self,
        statement: Statement,
        episode: Memory,
        also_from: Sequence[Memory],
        successor: Memory | None,
    ) -> Known:
        fact = drawn_from(
            episode,
            content=statement.text,
            layer=SEMANTIC,
            importance=statement.importance,
            confidence=FIRST_CONFIDENCE,
            salience=episode.salience,
            sensitivity=episode.sensitivity,
            metadata=statement.details.metadata,
        )
        if successor:  # It is history already.
            fact.state, fact.ended_at = State.SUPERSEDED, timezone.now()
            fact.line = _line_of(successor)
        if statement.details.quotation or also_from:  # No other source has these words.
            self._writing.derive(fact, needed=[episode, *also_from])
        else:
            self._writing.derive(fact, supporting=[episode])
        typed = statement.typed or Typed("", "")
        claim = Claim(
            org_id=fact.org_id,
            memory=fact,
            space_id=fact.space_id,
            speaker=self._speaker,
            key=rules.key_of(typed.value),
            stated_at=episode.occurred_at,
            **typed._asdict(),
        )
        insert([claim])
        held = self._holds_from(statement, episode), successor.occurred_at if successor else None
        self._chart(fact, statement, held)
        self.known.insert(0, Known(fact, claim))
        return self.known[0]

    def _chart(
        self, fact: Memory, statement: Statement, held: tuple[datetime, datetime | None]
    ) -> None:
        for typed in _clauses(statement):
            attribute = ATTRIBUTES[typed.attribute]
            target = Entity(typed.value, attribute.kind)
            if attribute.relation and target.key and not typed.is_negated:
                link = Link(self._speaker, attribute.relation, target.key)
                store_fact_edge(fact, link, target, held)
        if statement.details.quotation:  # With its pronouns resolved, it may link more names.
            store_charts([(fact, chart_of(statement.text))])

    def _end_edges(self, old: Known, statement: Statement, effect: Effect, since: datetime) -> None:
        edges = Edge.objects.filter(Q(valid_to=None) | Q(valid_to__gt=since), memory=old.memory)
        if effect == Effect.REPLACES:
            edges.update(valid_to=since)
            return
        for typed in _side(old).clauses:
            if any(new.is_firm and rules.conflicts(typed, new) for new in _clauses(statement)):
                edges.filter(target_digest__in=self._digests_of(typed)).update(valid_to=since)

    def _digests_of(self, typed: Typed) -> list[UUID]:
        return digests_of([names.key_of(typed.value)], [self.space])

    def _meaning_of_move(self, typed: Typed, said_at: datetime) -> Typed | None:
        if typed.attribute != MOVE:
            return None
        named = Mention.objects.filter(
            space_id=self.space.id, key_digest__in=self._digests_of(typed)
        )
        earlier = (t for k in self.known if k.said_at < said_at for t in _side(k).clauses)
        return rules.meaning_of_move(typed, set(named.values_list("kind", flat=True)), earlier)

    def _settle_moves(self) -> None:
        """A move that was heard of first may make sense now that its starting point is known."""
        for move in reversed(self.known):
            if move.is_active and move.typed and self._meaning_of_move(move.typed, move.said_at):
                fact = move.memory
                cited = Source.objects.filter(memory=fact).values("source")
                sources = Memory.objects.filter(id__in=cited, state=State.ACTIVE)
                source = sources.select_related("space", "subject").latest("occurred_at")
                self._writing.changing.end([fact], State.SUPERSEDED)
                Edge.objects.filter(memory=fact).update(valid_to=fact.occurred_at)
                again = Statement(fact.content, "", fact.importance, move.details, move.typed)
                self.replace(fact, self.learn(again, source).memory)
                return

    def _is_independent(self, fact: Memory, episode: Memory, words: str) -> bool:
        wording = Phrase(words, self._writing.access.org.language)
        for source in Memory.objects.filter(public_id__in=fact.sources):
            is_same_occasion = abs(source.occurred_at - episode.occurred_at) < OCCASION or (
                episode.conversation and source.conversation == episode.conversation
            )
            if source.id == episode.id or (is_same_occasion and wording(source.content)):
                return False
        return True

    def _holds_from(self, statement: Statement, episode: Memory) -> datetime:
        if (day := statement.details.holds_from) is None:
            return episode.occurred_at
        return min(
            datetime.combine(day, time(), self._writing.access.org.zone), episode.occurred_at
        )


def _repeats(statement: Statement, known: Known, successor: Memory | None) -> bool:
    """One that is history can only repeat history."""
    if known.claim is None or not (known.is_active or (successor and known.typed)):
        return False
    if statement.typed and known.typed:
        return rules.agrees(statement.typed, known.typed)
    is_same = tokens_of(statement.text) == tokens_of(known.memory.content)
    return is_same and _timing(statement.details) == _timing(known.details)


def _timing(details: Details) -> tuple[object, ...]:
    """The same words, said another week, are another plan or promise."""
    return details.holds_until, details.due, details.status


def _clauses(statement: Statement) -> list[Typed]:
    return [statement.typed] if statement.typed else _typed_in(statement.quotation, statement.text)


def _side(known: Known) -> Side:
    if known.typed:
        return Side(known.memory.content, [known.typed], is_typed=True)
    return Side(
        known.memory.content, _typed_in(known.words, known.memory.content) if known.claim else []
    )


def _typed_in(words: str, text: str) -> list[Typed]:
    """A model's statement may be of only a part of its quotation."""
    clauses = rules.parse(words, timezone.now().date()).clauses
    return [clause.typed for clause in clauses if clause.typed.value in text]


def _line_of(fact: Memory) -> UUID:
    if fact.line is None:
        fact.line = fact.public_id
        fact.save(update_fields=["line"])
    return fact.line
