"""Keeping a person's facts: new ones, confirmed ones, and those that later words replace."""

from datetime import datetime, time, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memory.learning import claims
from memory.learning.language import names
from memory.learning.language.attributes import (
    ATTRIBUTES,
    DISLIKES,
    EMPLOYER,
    HOME,
    LIKES,
    MOVE,
    SINGLE_VALUED,
)
from memory.learning.language.entities import Entity, Link
from memory.learning.language.facts import Statement
from memory.learning.models import Claim, Edge, Mention
from memory.learning.selectors.graph import node_of
from memory.learning.services.graph import store_fact_edge
from memory.models import SEMANTIC, Memory, Source
from memory.services.sources import cite, confirmed, drawn_from, store_links
from memory.wording import Phrase
from memory.write import Writing
from soulkeep.lib.prepared import Prepared, insert

State = Memory.State
FIRST_CONFIDENCE = 0.7
# The same sentence again within this time, or in the same conversation, is no new evidence.
OCCASION = timedelta(hours=24)
# Past this, another source changes the confidence by under a thousandth.
MOST_SOURCES = 10

_FACTS = Prepared(Memory.objects.all())


class Facts:
    """What one episode's speaker says of themselves. The caller holds the space's lock."""

    def __init__(self, writing: Writing, episode: Memory) -> None:
        self._writing, self._episode, self._said_at = writing, episode, episode.occurred_at
        self._speaker = node_of(episode.space.owner_id or episode.subject_id)

    def learn(self, statement: Statement) -> Memory:
        known = self._claims(statement)
        if statement.attribute == MOVE and (
            meant := self._meaning(statement, self._said_at, known)
        ):
            statement = statement.as_about(meant)
        # Two values in one breath are both meant.
        rivals = [
            claim
            for claim in known
            if claims.conflicts(statement, claim)
            and self._episode.public_id not in claim.memory.sources
        ]
        later = [claim for claim in rivals if claim.is_firm and claim.stated_at > self._said_at]
        same = [
            claim
            for claim in known
            if claims.agrees(statement, claim) and (later or claim.memory.state == State.ACTIVE)
        ]
        fact = self._confirm(same[0], statement) if same else self._add(statement, later)
        if statement.is_firm:
            earlier = [claim for claim in rivals if claim.stated_at < self._said_at]
            self._replace(earlier, fact, self._holds_from(statement))
        if statement.attribute in {HOME, EMPLOYER}:
            self._settle_moves(statement)
        return fact

    def _claims(self, statement: Statement) -> list[Claim]:
        """Those that could agree or conflict with it, latest first."""
        attribute = statement.attribute
        if attribute in {HOME, EMPLOYER, MOVE}:
            near = Q(attribute__in=[HOME, EMPLOYER, MOVE])
        elif attribute in SINGLE_VALUED or statement.is_negated:
            near = Q(attribute=attribute)
        else:
            alike = [LIKES, DISLIKES] if attribute in {LIKES, DISLIKES} else [attribute]
            near = Q(attribute__in=alike, key=statement.key)
        found = list(
            Claim.objects.filter(near, space_id=self._episode.space_id, speaker=self._speaker)
        )
        standing = Q(
            id__in=[c.memory_id for c in found], state__in=[State.ACTIVE, State.SUPERSEDED]
        )
        facts = {fact.id: fact for fact in _FACTS.filter(standing)} if found else {}
        found = [claim for claim in found if claim.memory_id in facts]
        for claim in found:
            claim.memory = facts[claim.memory_id]
            claim.memory.space = self._episode.space
        return sorted(found, key=lambda claim: claim.stated_at, reverse=True)

    def _meaning(
        self, move: Statement | Claim, said_at: datetime, known: list[Claim]
    ) -> str | None:
        named = Mention.objects.filter(
            space_id=self._episode.space_id, key=names.key_of(move.value)
        )
        kinds = list(named.values_list("kind", flat=True).distinct())
        return claims.meaning_of_move(move, kinds, [c for c in known if c.stated_at < said_at])

    def _settle_moves(self, statement: Statement) -> None:
        """A move that was heard of first may make sense now that its starting point is known."""
        known = self._claims(statement)
        for move in reversed(known):
            is_open = move.attribute == MOVE and move.memory.state == State.ACTIVE
            if is_open and (meant := self._meaning(move, move.stated_at, known)):
                source = (
                    Memory.objects.select_related("space", "subject")
                    .filter(id__in=Source.objects.filter(memory=move.memory).values("source"))
                    .filter(state=State.ACTIVE)
                    .latest("occurred_at")
                )
                self._writing.changing.end([move.memory], State.SUPERSEDED)
                restating = Facts(self._writing, source)
                restated = Statement.plain(meant, move.value, "")._replace(is_firm=move.is_firm)
                restating._replace([move], restating.learn(restated), move.memory.occurred_at)
                return

    def _add(self, statement: Statement, later: list[Claim]) -> Memory:
        attribute, episode = ATTRIBUTES[statement.attribute], self._episode
        target = Entity(statement.value, attribute.kind)
        is_edge = bool(attribute.relation and target.key) and not statement.is_negated
        fact = drawn_from(
            episode,
            content=statement.text,
            layer=SEMANTIC,
            importance=attribute.importance,
            confidence=FIRST_CONFIDENCE,
            salience=episode.salience,
            sensitivity=episode.sensitivity,
            metadata={"attribute": statement.attribute},
        )
        if later:  # It is history already.
            fact.state, fact.ended_at = State.SUPERSEDED, timezone.now()
            fact.line = self._line_of(later[0].memory)
        self._writing.derive(fact, supporting=[episode])
        claim = Claim(
            org_id=fact.org_id, memory=fact, space_id=fact.space_id, speaker=self._speaker
        )
        for field in ("attribute", "value", "key", "is_negated", "is_firm"):
            setattr(claim, field, getattr(statement, field))
        claim.stated_at = self._said_at
        insert([claim])
        if is_edge:
            until = min((rival.memory.occurred_at for rival in later), default=None)
            link = Link(self._speaker, attribute.relation, target.key)
            store_fact_edge(fact, link, target, (self._holds_from(statement), until))
        if later:
            Memory.objects.filter(id=episode.id).update(overtaken_by=later[0].memory)
        return fact

    def _confirm(self, claim: Claim, statement: Statement) -> Memory:
        fact, episode = claim.memory, self._episode
        Claim.objects.filter(memory=fact).update(
            stated_at=max(claim.stated_at, self._said_at),
            is_firm=claim.is_firm or statement.is_firm,
        )
        Edge.objects.filter(memory=fact, valid_from__gt=self._said_at).update(
            valid_from=self._said_at
        )
        if len(fact.sources) < MOST_SOURCES and self._is_independent(fact, statement):
            store_links(cite(fact, supporting=[episode]))
            fact.confidence = confirmed(fact.confidence)
            fact.save(update_fields=["sources", "confidence"])
        else:  # No new evidence, but the fact must not expire while these words stand.
            link = Source(org_id=fact.org_id, memory=fact, source=episode, is_needed=False)
            insert([link], ignore_conflicts=True)
        return fact

    def _is_independent(self, fact: Memory, statement: Statement) -> bool:
        episode, wording = (
            self._episode,
            Phrase(statement.sentence, self._writing.access.org.language),
        )
        for source in _FACTS.filter(Q(public_id__in=fact.sources)):
            is_same_occasion = abs(source.occurred_at - self._said_at) < OCCASION or (
                episode.conversation and source.conversation == episode.conversation
            )
            if source.id == episode.id or (is_same_occasion and wording(source.content)):
                return False
        return True

    def _replace(self, earlier: list[Claim], fact: Memory, since: datetime) -> None:
        for old in (claim.memory for claim in earlier):
            open_then = Q(valid_to=None) | Q(valid_to__gt=since)
            Edge.objects.filter(open_then, memory=old).update(valid_to=since)
            if old.state == State.ACTIVE:
                self._writing.changing.end([old], State.SUPERSEDED)
            elif old.line:
                continue
            line = self._line_of(fact)
            versions = Q(id=old.id) | Q(line=old.line) if old.line else Q(id=old.id)
            Memory.objects.filter(versions).update(line=line)
            said_it = Memory.objects.filter(public_id__in=old.sources).exclude(
                public_id__in=fact.sources
            )
            said_it.update(overtaken_by=fact)
            Memory.objects.filter(overtaken_by=old).update(overtaken_by=fact)

    def _line_of(self, fact: Memory) -> UUID:
        if fact.line is None:
            fact.line = fact.public_id
            fact.save(update_fields=["line"])
        return fact.line

    def _holds_from(self, statement: Statement) -> datetime:
        if statement.when is None:
            return self._said_at
        start = datetime.combine(statement.when.first, time(), self._writing.access.org.zone)
        return min(start, self._said_at)
