"""Reading answers for facts. What is learnt hangs from one only if it has its sources' words."""

from collections.abc import Sequence

from django.utils import timezone

from memory.answers.drawing import is_figure, names_in, words_of
from memory.answers.sources import hold
from memory.learning.language.words import sides_of
from memory.models import Memory
from memory.periods import dates_in


class Answers:
    """The current answers of some episodes. It is made in a transaction."""

    def __init__(self, episodes: Sequence[Memory], language: str) -> None:
        current = Memory.objects.filter(exchange__in=episodes, state=Memory.State.ACTIVE)
        self.all = list(current.select_related("space"))
        self._of, self._language = {answer.exchange_id: answer for answer in self.all}, language
        self._said = [sides_of(episode.content)[0] for episode in episodes]
        cited = Memory.objects.filter(public_id__in=[i for a in self.all for i in a.sources])
        self._sources = {source.public_id: source for source in cited}

    def whole(self, episode: Memory) -> Memory:
        """The memory that has both its sides."""
        return self._of.get(episode.id, episode)

    def behind(self, text: str, *, is_the_agents: bool) -> list[Memory]:
        """So a promise to ring back outlasts the price that the same reply quoted.

        A fact about a person may well name the earlier one that it replaces, so for it only
        sources in other spaces count.
        """
        if not self.all:
            return []
        words = words_of(text, self._language) - words_of("\n".join(self._said), self._language)
        names = names_in(text, self._language)
        # A figure may have been worked out from a source, but a deadline is the agent's own.
        undated = words_of(dates_in(text, timezone.now()).rest, self._language)
        found = []
        for answer in self.all:
            taken = words & words_of(sides_of(answer.content)[1], self._language)
            has_figure = any(map(is_figure, taken & undated))
            sources = self._sources_of(answer, from_any_space=is_the_agents)
            if any(has_figure or self._tells_of(source, taken, names) for source in sources):
                found.append(answer)
        return found

    def _sources_of(self, answer: Memory, *, from_any_space: bool) -> list[Memory]:
        cited = (self._sources[i] for i in answer.sources if i in self._sources)
        return [
            source
            for source in cited
            if source.id != answer.exchange_id
            if from_any_space or source.space_id != answer.space_id or not answer.space.owner_id
        ]

    def _tells_of(self, source: Memory, words: set[str], names: set[str]) -> bool:
        """A passage has many words, so one alone, unless it is a name, gives nothing away."""
        shared = words & words_of(source.content, self._language)
        return len(shared) > bool(source.document_id) or bool(shared & names)


def are_current(answers: Sequence[Memory]) -> bool:
    """And as they were read. They then stay so until commit."""
    held = hold(answers)
    return held is not None and all(
        (now.state, now.needs) == (Memory.State.ACTIVE, then.needs)
        for now, then in zip(held, answers, strict=True)
    )
