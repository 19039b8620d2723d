"""Making an exchange into an episode, and what a soul learns from one that is served."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.utils import timezone

from memory.learning import rubrics, significance
from memory.learning.language import names
from memory.learning.language.entities import Chart, chart_of
from memory.learning.language.words import as_episode, sentences_of
from memory.learning.models import Routine
from memory.learning.schemas.learning import Circumstances
from memory.learning.services import growth
from memory.learning.services.exchanges import Setting
from memory.learning.services.graph import store_charts
from memory.models import DEFAULT_DOMAIN, EPISODIC, Memory
from memory.periods import MOST_DATES, relative_dates
from memory.terms import terms_of
from orgs.access import Access
from orgs.encryption.queries import FirstCharacters
from soulkeep.lib.prepared import fetch
from souls.models import Soul
from souls.moods import Marker

EPISODES_COMPARED = 10


SENTENCES_DATED = 50


_COUNT_EXCHANGE = """
INSERT INTO cognition_backlog AS backlog
    (org_id, space_id, routine, reached, exchanges, last_exchange_at)
SELECT %s, %s, routine, 0, 1, %s FROM unnest(%s::text[]) AS routine
ON CONFLICT (org_id, space_id, routine)
DO UPDATE SET exchanges = backlog.exchanges + 1, last_exchange_at = excluded.last_exchange_at
RETURNING exchanges
"""


def draft_episode(
    setting: Setting, where: Circumstances, marker: Marker | None, local: datetime
) -> Memory:
    earlier = Memory.objects.filter(space=setting.space, layer=EPISODIC, state=Memory.State.ACTIVE)
    opening = FirstCharacters("content", significance.JUDGED_CHARACTERS)
    # The newest of any layer bound the search, in a space that has few episodes.
    newest = Memory.objects.filter(space=setting.space).order_by("-id")[: 5 * EPISODES_COMPARED]
    recent = earlier.filter(id__in=newest.values("id"), sensitivity="normal", visibility="public")
    weighed = significance.weigh(
        f"{setting.said}\n{setting.reply}",
        marker or Marker(),
        list(recent.order_by("-id").values_list(opening, flat=True)[:EPISODES_COMPARED]),
        setting.soul.core_values,
        setting.access.org.language,
    )
    is_significant = weighed.significance >= significance.GATE
    dates = _dates([setting.said, setting.reply], local)
    metadata = {"channel": where.channel, "dates": dates, "local_date": str(local.date())}
    felt = (
        {"valence": marker.valence, "arousal": marker.arousal, "emotion": marker.label}
        if marker
        else {}
    )
    return setting.memory(
        content=as_episode(setting.said, setting.reply),
        layer=EPISODIC,
        domain=where.domain or DEFAULT_DOMAIN,
        importance=significance.importance_of(marker or Marker())
        if is_significant
        else significance.SLIGHT,
        conversation=where.conversation or "",
        occurred_at=local.astimezone(UTC),
        metadata=where.metadata | {name: value for name, value in metadata.items() if value},
        **weighed._asdict() | felt,
    )


def _dates(texts: Sequence[str], local: datetime) -> list[dict[str, str]]:
    sentences = [s[:1000] for text in texts for s in sentences_of(text)[:SENTENCES_DATED]]
    found = dict.fromkeys(
        d for sentence in sentences for d in relative_dates(sentence, local.date())
    )
    return [
        {"words": dated.words, "first": str(dated.first), "last": str(dated.last)}
        for dated in found
    ][:MOST_DATES]


def grow_from(setting: Setting, episode: Memory) -> None:
    """Only what is significant shapes the graph, self-image and skills now."""
    soul, space = setting.soul, setting.space
    if episode.importance > significance.SLIGHT:
        _shape(setting.access, soul, episode)
    routines = [Routine.REFLECT, Routine.DREAM, Routine.ARCHIVE]
    routines += [Routine.CONSOLIDATE] * (Soul.Feature.HEARTBEAT in soul.features)
    fetch(_COUNT_EXCHANGE, [space.org_id, space.id, timezone.now(), list(map(str, routines))])


def promote(access: Access, episode: Memory) -> None:
    """For one that stated a fact, and so matters however slight it seemed."""
    if episode.layer == EPISODIC and episode.importance == significance.SLIGHT:
        episode.importance = significance.importance_of(Marker(0, episode.arousal or 0))
        episode.save(update_fields=["importance"])
        _shape(access, episode.space.soul, episode)


def _shape(access: Access, soul: Soul, episode: Memory) -> None:
    chart = chart_of(episode.content)
    store_charts([(episode, chart)])
    if domain := rubrics.domain_of(episode.content, soul.seed_domains):
        growth.add_evidence(episode.space, *domain)
    if skills := _skills(soul, episode, chart, access.org.language):
        growth.grant_xp(episode.space, skills, max(5, int(30 * (episode.significance or 0))))


def _skills(soul: Soul, episode: Memory, chart: Chart, language: str) -> dict[str, Memory | None]:
    """Tools that it names, and the soul's own skills that it calls on. Never a person's name."""
    terms = set(terms_of(episode.content, language)) if soul.skills else set()
    tools = {e.name: episode for e in chart.entities.values() if e.kind == names.TECHNOLOGY}
    own = [name for name in soul.skills if terms >= set(terms_of(name, language) or [""])]
    return {**tools, **dict.fromkeys(own)}
