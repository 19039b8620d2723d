"""Tending what dreams have found, until an idea that keeps recurring is ripe to propose."""

from memory.dreaming.patterns import gist_of
from memory.dreaming.selectors.material import PLAIN, are_still_plain
from memory.dreaming.services.stages import Stage
from memory.inner_life.models import Theme
from memory.inner_life.selectors import due
from memory.inner_life.selectors.themes import strength_at
from memory.inner_life.tasks import Rewording
from memory.learning.language.words import sides_of, subject_words
from memory.learning.models import Finding
from memory.llm.judging import screened
from memory.llm.services import think_if_able
from memory.llm.tasks import parsed
from memory.models import PROCEDURAL, Memory, Review
from memory.services.sources import drawn_from
from memory.write import Writing

DREAMS_AT_ONCE = 10
THEMES_COMPARED = 1000
IDEA_CONFIDENCE = 0.5


class Tending(Stage):
    """It reads under the space's lock, as it needs no time to think."""

    def commit(self) -> bool:
        dreams = due.finished_dreams().filter(space=self.space, reached__gt=self.cursor())
        parts = list(dreams.order_by("reached")[:DREAMS_AT_ONCE])
        kept = Theme.objects.filter(space=self.space).order_by("-last_seen_at")[:THEMES_COMPARED]
        self._themes = [(self._terms(theme.label), theme) for theme in kept] if parts else []
        plain = Memory.objects.filter(PLAIN, space=self.space)
        for part in parts:
            topics = Finding.objects.filter(part=part, kind="topic", anchor__in=plain)
            seen: set[Theme] = set()
            for topic in topics.order_by("created_at"):
                self._note(topic, seen)
        if parts:
            self.move_cursor(parts[-1].reached)
        if len(parts) == DREAMS_AT_ONCE:
            return True
        fading = due.fading().filter(space=self.space)
        fading.filter(stage=Theme.Stage.GROWING).update(stage=Theme.Stage.COMPOSTED)
        self.tallies["dormant"] += fading.update(is_dormant=True)
        return False

    def _note(self, topic: Finding, seen: set[Theme]) -> None:
        """`seen` holds the themes that this dream has already counted for."""
        terms, at = self._terms(topic.details["label"]), topic.created_at
        alike = (
            t for known, t in self._themes if 2 * len(terms & known) > min(len(terms), len(known))
        )
        theme = next(alike, None)
        if theme in seen:
            return
        self.tallies["tended" if theme else "planted"] += 1
        if theme is None:
            theme = Theme(org=self.access.org, space=self.space, last_seen_at=at)
            self._themes.append((terms, theme))
        elif theme.stage == Theme.Stage.COMPOSTED:
            theme.stage, theme.dreams = Theme.Stage.GROWING, 0
        theme.strength = strength_at(theme, at) + 1
        theme.dreams, theme.last_seen_at, theme.is_dormant = theme.dreams + 1, at, False
        theme.label, theme.anchor_id = topic.details["label"], topic.anchor_id  # type: ignore[assignment]
        theme.save()
        seen.add(theme)

    def _terms(self, label: str) -> set[str]:
        return set(subject_words(label, self.access.org.language))


class Harvesting(Stage):
    """One idea a heartbeat. It is proposed in its own space, and is not served until approved."""

    def read(self) -> None:
        ripe = due.ripe().filter(space=self.space).select_related("anchor__subject")
        self._theme = ripe.order_by("-strength", "id").first()

    def think(self) -> None:
        if self._theme is None:
            return
        episode, language = self._theme.anchor.content, self.access.org.language
        gist = gist_of(sides_of(episode)[1])
        draft = f"“{self._theme.label}” keeps coming up, so be ready for it."
        draft += f" The latest answer was: {gist}" * bool(gist)

        def judge(answer: str) -> str:
            text = parsed(answer, Rewording).grounded_in([draft, episode], language)
            return str(screened(self.access, text))

        prompt = Rewording.prompt("a standing instruction for an AI agent", draft, [episode])
        self._text = think_if_able(self.access, prompt, judge) or draft

    def is_still_valid(self) -> bool:
        if self._theme is None:
            return True
        same = due.ripe().filter(id=self._theme.id, anchor=self._theme.anchor)
        return same.exists() and are_still_plain([self._theme.anchor])

    def commit(self) -> bool:
        if (theme := self._theme) is None:
            return False
        theme.anchor.space = self.space
        idea = drawn_from(
            theme.anchor,
            content=self._text,
            layer=PROCEDURAL,
            importance=6,
            confidence=IDEA_CONFIDENCE,
            state=Memory.State.PENDING_REVIEW,
        )
        reason = f"It came up in {theme.dreams} separate dreams."
        with Writing(self.access, self.run.soul, run=str(self.run.id)) as writing:
            writing.derive(idea, needed=[theme.anchor], kind=Review.Kind.IDEA, reason=reason)
            review = Review.objects.get(memory=idea)
            Theme.objects.filter(id=theme.id).update(stage=Theme.Stage.HARVESTED, review=review)
        self.tallies["ripened"] += 1
        return False
