"""Reflection by rule: themes, general events and self-insight. A model may then add to it."""

from collections import Counter
from collections.abc import Sequence

from django.utils import timezone

from memory.dreaming import insights, patterns
from memory.dreaming.services.stages import Reading
from memory.learning.models import Engine, Event, EventEpisode, Insight, SelfImage
from memory.learning.services.growth import add_evidence
from memory.models import Memory, Space
from orgs.policy import policy_of
from orgs.services.jobs import enqueue
from soulkeep.lib.prepared import insert
from souls.moods import Marker

REFLECT_WITH_MODEL_JOB = "reflect_with_model"
WAITING, USED = "waiting", "used"
THEMES_KEPT = 10


class Reflecting(Reading):
    def read(self) -> None:
        super().read()
        self._insight = ""
        if self.new:
            images = SelfImage.objects.filter(space=self.space, anchor=None).order_by("-evidence")
            self._insight = insights.self_insight([image.domain for image in images])

    def think(self) -> None:
        self._themes = (
            self.with_news(patterns.topics(self.episodes()))[:THEMES_KEPT] if self.new else []
        )
        for theme in self._themes:
            self.find("theme", theme.episodes[0].id, label=theme.label)
        if self._insight:
            self.find("insight", None, label=self._insight)
        # In a shared space it would tell colleagues how one of them has been feeling.
        if self.space.owner_id and policy_of(self.access.org).infer_emotion:
            felt = sorted(
                (m for m in self.new if m.valence is not None), key=lambda m: m.occurred_at
            )
            if pattern := insights.emotional_pattern(
                [Marker(m.valence or 0, 0, m.emotion) for m in felt]
            ):
                self.find("emotions", None, label=pattern)

    def commit(self) -> bool:
        more = super().commit()
        if (
            not (more or self.run.is_dry)
            and self.part.tallies.get("episodes")
            and Engine.objects.exists()
        ):
            self.part.model_outcome = WAITING
            enqueue(self.access, REFLECT_WITH_MODEL_JOB, self.part.id)
        return more

    def write(self) -> None:
        for theme in self._themes:
            members = self.members(theme)
            gather_event(self.space, theme.label, members[0], members)
        if self._insight:
            keep_insight(self.space, self._insight, None)


def gather_event(space: Space, theme: str, anchor: Memory, episodes: Sequence[Memory]) -> None:
    """Episodes that belong to no event join the one that their fellows do, or else start one."""
    linked = dict(EventEpisode.objects.filter(memory__in=episodes).values_list("memory", "event"))
    loose = [episode for episode in episodes if episode.id not in linked]
    if not loose:
        return
    if linked:
        event = Event.objects.select_related("anchor").get(
            id=Counter(linked.values()).most_common(1)[0][0]
        )
    else:
        event = Event.objects.create(org_id=space.org_id, space=space, theme=theme, anchor=anchor)
    insert([EventEpisode(org_id=space.org_id, memory=episode, event=event) for episode in loose])
    add_evidence(space, event.theme, len(loose), event.anchor)


def keep_insight(space: Space, text: str, anchor: Memory | None) -> None:
    latest = {"text": text, "anchor": anchor, "created_at": timezone.now()}
    Insight.objects.update_or_create(org_id=space.org_id, space=space, defaults=latest)
