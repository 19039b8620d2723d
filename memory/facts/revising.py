"""Applying a model's answer to a speaker's facts. The caller holds the space's lock."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from memory.answers.learning import are_current
from memory.answers.moving import move_answers, move_answers_to_sources
from memory.facts.asking import Answer, Citing, Proposed, Speaker
from memory.facts.believing import REASONS, Transcript, Verdict, covers
from memory.facts.comparing import Effect
from memory.facts.items import close_item
from memory.facts.reconciling import Facts
from memory.facts.selectors import Known, drawn_from_episodes
from memory.facts.statements import Details
from memory.facts.stretches import Stretch, is_draft
from memory.learning.services.episodes import promote
from memory.models import SEMANTIC, Memory
from memory.services.sources import drawn_from
from memory.wording import Phrase
from memory.write import Writing

State = Memory.State


class Revision:
    def __init__(
        self, writing: Writing, facts: Facts, stretch: Stretch, shown: Sequence[Known]
    ) -> None:
        self._writing, self._facts, self._stretch = writing, facts, stretch
        self._transcript = Transcript(stretch.lines)
        current = {known.memory.id: known for known in facts.known}
        self._shown = {
            n: current[k.memory.id] for n, k in enumerate(shown, 1) if k.memory.id in current
        }
        drawn = drawn_from_episodes(facts.space, stretch.episodes)
        self._drawn = [current.get(known.memory.id, known) for known in drawn]
        self._ended = [known for known in self._drawn if not known.is_active]
        # The model has judged these, and its own, so the classifier of pairs is not asked.
        self._judged = {known.memory.id: Effect.NONE for known in self._shown.values()}
        # For each draft, the facts that now say what it did, with the words for their times.
        self._heirs: dict[Known, list[tuple[Memory, str]]] = defaultdict(list)

    def apply(self, answer: Answer) -> Counter[str]:
        """Returns how many statements got each verdict."""
        for known, place, _ in self._cited(answer.closed):
            if known.details.is_open and known.said_at <= self._stretch.holders[place].occurred_at:
                close_item(self._writing.changing, known.memory, self._stretch.lines[place].day)
        for known, place, citing in self._cited(answer.confirmed):
            if self._stretch.lines[place].speaker == Speaker.USER and not is_draft(
                known, self._stretch
            ):
                self._confirm(known, self._stretch.holders[place], citing.quote)
        verdicts = Counter[str](self._consider(proposed) for proposed in answer.statements)
        for draft, heirs in self._heirs.items():
            self._hand_over(draft, heirs)
        dropped = (self._shown[number] for number in answer.not_lasting if number in self._shown)
        for known in dropped:
            if known.is_active and is_draft(known, self._stretch) and known not in self._heirs:
                move_answers_to_sources(known.memory)  # It was said, though it will not matter.
                self._writing.changing.end([known.memory], State.RETIRED)
        return verdicts

    def _cited(self, citings: Sequence[Citing | None]) -> Iterator[tuple[Known, int, Citing]]:
        for citing in filter(None, citings):
            known, place = self._shown.get(citing.fact), self._transcript.place_of(citing)
            if known and known.is_active and place is not None:
                yield known, place, citing

    def _confirm(self, known: Known, episode: Memory, quote: str) -> None:
        if covers([known.memory.content, known.words], quote):
            self._facts.confirm(known, episode, quote)
            for draft in self._drawn_from(episode, quote):
                self._heirs[draft].append((known.memory, ""))

    def _consider(self, proposed: Proposed | None) -> Verdict:
        if proposed is None:
            return Verdict.MALFORMED
        verdict, places = self._transcript.judge(proposed)
        if verdict == Verdict.BELIEVED:
            self._learn(proposed, places)
        elif self._stretch.holders and verdict != Verdict.MALFORMED:
            self._keep_for_showing(proposed, verdict)
        return verdict

    def _learn(self, proposed: Proposed, places: Sequence[int]) -> None:
        episode, *others = dict.fromkeys(self._stretch.holders[place] for place in places)
        drafts = self._drawn_from(episode, proposed.quote)
        # Someone, or a later statement, has had the last word on it; or a rule has read it exactly.
        if any(known in self._ended or known.typed for known in drafts):
            return
        advice = dict(self._judged)
        for numbers, effect in [
            (proposed.updates, Effect.OVERTAKES),
            (proposed.replaces, Effect.REPLACES),
        ]:
            advice |= {self._shown[n].memory.id: effect for n in numbers or () if n in self._shown}
        statement = self._transcript.statement(proposed, places[0])
        is_promise = self._stretch.lines[places[0]].speaker == Speaker.AGENT
        behind = self._stretch.answers.behind(
            f"{proposed.text}\n{proposed.quote}", is_the_agents=is_promise
        )
        # Only an earlier statement here can have outdated one, and a promise outlasts that.
        if not (is_promise or are_current(behind)):
            return
        fact = self._facts.learn(
            statement, episode, also_from=others + behind, advice=advice
        ).memory
        self._judged[fact.id] = Effect.NONE
        promote(self._writing.access, episode)
        for draft in drafts:
            self._heirs[draft].append((fact, proposed.when or ""))

    def _drawn_from(self, episode: Memory, quote: str) -> list[Known]:
        """The facts that the other reader took from these same words."""

        def overlaps(known: Known) -> bool:
            words = known.typed.value if known.typed else known.words
            return Phrase(words, "english")(quote) or Phrase(quote, "english")(words)

        return [k for k in self._drawn if episode.public_id in k.memory.sources and overlaps(k)]

    def _hand_over(self, draft: Known, heirs: Sequence[tuple[Memory, str]]) -> None:
        """They inherit what has befallen it. It gives way only if they say all that it did."""
        old, facts = draft.memory, [fact for fact, _ in heirs if fact.state == State.ACTIVE]
        if not facts or old in facts or not (draft.is_active and is_draft(draft, self._stretch)):
            return
        closing = (
            draft.details.metadata if draft.details.is_item and not draft.details.is_open else {}
        )
        for fact in facts:
            if closing and Details.of(fact.metadata).is_open:
                self._writing.changing.annotate(
                    fact, {k: closing.get(k) for k in ("status", "closed_on")}
                )
        if covers([text for fact, when in heirs for text in (fact.content, when)], draft.words):
            move_answers(old, facts)
            self._facts.replace(old, facts[0])
        else:
            self._facts.overtake(old, facts[0])

    def _keep_for_showing(self, proposed: Proposed, verdict: Verdict) -> None:
        """It is never served. Its words may be from any line, so it goes when any of them does."""
        holders = list(dict.fromkeys(self._stretch.holders))
        refused = drawn_from(
            holders[-1],
            content=proposed.text,
            layer=SEMANTIC,
            state=State.REJECTED,
            importance=1,
            confidence=0,
            metadata={"turned_down": REASONS[verdict], "quotation": proposed.quote},
        )
        self._writing.derive(refused, needed=[*holders, *self._stretch.answers.all])
