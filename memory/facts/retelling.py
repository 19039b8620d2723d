"""Withholding the sentence behind a fact that is no longer served, and giving it back.

Nothing is erased: the exchange gets a new version without the sentence, and all else that was
drawn from it moves there. The caller holds the space's lock.
"""

from collections.abc import Collection

from django.db.models import Q

from memory.facts.grounds import drawn_among, drawn_from, exchanges_behind, sentences_behind
from memory.facts.waiting import await_reading
from memory.learning.language.entities import chart_of
from memory.learning.language.words import sentences_of, sides_of
from memory.learning.models import Mention, Reading
from memory.learning.services.graph import store_charts
from memory.lifecycle import Changing
from memory.models import Memory, Source
from memory.models.memories import RETOLD
from memory.redacting import Cut, pattern_of
from memory.selectors.derivations import retellings_of
from memory.services.sources import cite, move_links, store_links
from memory.services.versions import copy_of, next_version
from memory.write import Origin, Writing

WITHHELD = "[withheld]"

State, Sensitivity = Memory.State, Memory.Sensitivity


def is_discreet(fact: Memory) -> bool:
    """Whether some who are served its exchange may not be served it."""
    is_private = fact.sensitivity == Sensitivity.PRIVATE and not fact.space.owner_id
    return is_private or fact.sensitivity == Sensitivity.RESTRICTED


class Retelling:
    def __init__(self, writing: Writing, changing: Changing) -> None:
        self._writing, self._changing = writing, changing
        self._language = writing.access.org.language

    def follow(self, fact: Memory, *, is_served: bool) -> None:
        """Have its exchanges tell it, or not. Any other memory is passed over."""
        for known in drawn_among([fact.id]):
            for episode in exchanges_behind(fact):
                if episode.state != State.ACTIVE:
                    continue
                versions = _back_to_what_was_said(episode)
                said, now = _whole(versions[-1]), _whole(episode)
                withheld = {
                    s for side in sides_of(said) for s in sentences_of(side) if s not in now
                }
                own = sentences_behind(known, said, self._language)
                wanted = withheld - (own - self._discreet_in(episode, said))
                wanted |= set() if is_served else own
                if wanted != withheld:
                    self._retell(episode, versions[-1], wanted)
                # Or the history, and a recall as of an earlier time, would still serve it.
                if own and is_discreet(fact):
                    for version in versions[wanted == withheld :]:
                        self._changing.set_sensitivity(version, Sensitivity.RESTRICTED)

    def _discreet_in(self, episode: Memory, said: str) -> set[str]:
        facts = (known for known in drawn_from(episode) if is_discreet(known.memory))
        return {s for known in facts for s in sentences_behind(known, said, self._language)}

    def _retell(self, old: Memory, said: Memory, sentences: Collection[str]) -> None:
        # A recording would still say what is withheld.
        file = Memory.NO_FILE if sentences else {n: getattr(said, n) for n in Memory.NO_FILE}
        new = next_version(old, correction_reason=RETOLD, **self._without(said, sentences), **file)
        new.overtaken_by_id = old.overtaken_by_id
        self._writing.add([new], Origin.RETELLING)
        cut, facts = Cut(old, sentences, self._language), {k.memory for k in drawn_from(old)}

        def outliving(source: Memory) -> list[Memory]:
            cited = Source.objects.filter(source=source).values("memory")
            found = Memory.objects.filter(id__in=cited).exclude(exchange=old)
            return [
                memory for memory in found if memory in facts or not cut.touches(memory.content)
            ]

        move_links(old, new, outliving(old))
        answer, first = _answer_to(old), _answer_to(said)
        if answer and first and answer.state == State.ACTIVE:
            retold = self._retell_answer(answer, new, self._without(first, sentences))
            move_links(answer, retold, outliving(answer))
        if Mention.objects.filter(memory=said).exists():
            store_charts([(new, chart_of(new.content))])
        if reading := Reading.objects.filter(memory=old).first():
            await_reading(self._writing.access, [(new, Reading.Stage(reading.stage))])
            Reading.objects.filter(memory=new).update(facts=reading.facts)
        self._changing.end([old], State.SUPERSEDED)

    def _retell_answer(self, old: Memory, episode: Memory, texts: dict[str, object]) -> Memory:
        cited = Source.objects.filter(memory=old).values("source")
        sources = Memory.objects.filter(Q(id__in=cited) & ~Q(id=old.exchange_id))
        answer = copy_of(old, exchange=episode, **texts)
        links = cite(answer, needed=[episode, *sources])
        self._writing.add([answer], Origin.RETELLING)
        store_links(links)
        return answer

    def _without(self, said: Memory, sentences: Collection[str]) -> dict[str, object]:
        changes = Cut(said, sentences, self._language).changes()
        labels = {name: changes.get(name, getattr(said, name)) for name in ("entities", "metadata")}
        return labels | {"content": pattern_of(sentences).sub(WITHHELD, said.content)}


def as_now_told(memory: Memory) -> Memory:
    """Nobody asked for a retelling, so the id that they hold must still lead to the exchange."""
    while memory.line and (later := Memory.objects.filter(retellings_of([memory.id])).first()):
        memory = later
    return memory


def _back_to_what_was_said(episode: Memory) -> list[Memory]:
    """Latest first. One that a person corrected counts as what was said."""
    versions = [episode]
    while versions[-1].correction_reason == RETOLD and (earlier := versions[-1].replaces):
        versions.append(earlier)
    return versions


def _answer_to(episode: Memory) -> Memory | None:
    return Memory.objects.filter(exchange=episode).first()


def _whole(episode: Memory) -> str:
    return (_answer_to(episode) or episode).content
