"""A seed, put together as it is read: so it is always current, and holds nothing erased."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from memory.inner_life.models import Digest, Theme
from memory.inner_life.schemas.seed import SeedOut
from memory.inner_life.seed_file import ACTIVE, CORE, MOST_BYTES, Entry, Seed, pairs
from memory.inner_life.seed_layout import fitted, identity_seed
from memory.inner_life.selectors import contradictions
from memory.inner_life.selectors.themes import interests_among, themes_in
from memory.inner_life.wording import said_in, shortened
from memory.learning.old_scores import is_old_score
from memory.models import DEFAULT_DOMAIN, EPISODIC, PROCEDURAL, TRANSCRIPT, Memory, Usage
from memory.selectors.spaces import View
from orgs.encryption.queries import FirstCharacters, passing
from souls.models import Relationship
from souls.selectors.state import state_of, temper_of

NEWEST_FACTS, NEWEST_EPISODES, LISTED = 100, 30, 3
# So that what has happened since the last condensing is not crowded out by it.
BEFORE_CONDENSED = 8
# No seed could hold more core memories than this, however short.
MOST_CORE = MOST_BYTES // 30
HALF_LIFE = timedelta(days=7)
# Doubted and hardly ever used: such a memory leaves the seed.
DOUBTFUL = Q(confidence__lt=0.3, uses__lt=2)


def seed_in(view: View) -> tuple[SeedOut, list[UUID]]:
    """With the ids of the memories that it draws on."""
    served = Memory.objects.filter(view.servable, space__in=view.spaces)
    core = list(_lines(served.filter(is_pinned=True)).order_by("-importance", "id")[:MOST_CORE])
    digests = _standing_digests(view, served)
    condensed = [public_id for digest in digests for public_id in digest.sources]
    seed, quoted = _frame(view, digests)
    plain = [
        ([memory.public_id], _entry(view, memory, ACTIVE))
        for memory in _ranked(served.exclude(public_id__in=condensed))
    ]
    by_model = [(d.sources, _condensed(view, d, line)) for d in digests for line in d.lines]
    offered = plain[:BEFORE_CONDENSED] + by_model + plain[BEFORE_CONDENSED:]
    result = fitted(seed, [_entry(view, m, CORE) for m in core], [entry for _, entry in offered])
    quoted += [m.public_id for m in core] + [i for ids, _ in offered[: result.kept] for i in ids]
    out = SeedOut(
        seed=result.text,
        bytes=len(result.text.encode()),
        is_condensed=bool(digests),
        warnings=result.warnings,
    )
    return out, list(dict.fromkeys(quoted))


def _frame(view: View, digests: list[Digest]) -> tuple[Seed, list[UUID]]:
    """All but MEM."""
    access, soul, zone = view.access, view.one_soul, view.access.org.zone
    born = soul.created_at.astimezone(zone).date()
    seed = identity_seed(soul.snapshot, creator=access.org.name, born=born)
    temper = temper_of(access, soul)
    state = state_of(access, soul, temper)
    seed.sessions, seed.condensed = temper.interaction_count, timezone.now().astimezone(zone)
    doing = [shortened(phrase, 60) for digest in digests for phrase in digest.state][:4]
    felt = {"state": state.mood, "energy": round(state.energy), "focus": state.focus}
    seed.blocks["STATE"] = [pairs(felt), *(pairs({"now": phrase}) for phrase in doing)]
    if isinstance(temper, Relationship) and access.person:
        bond = {"with": shortened(access.person.label, 60), "bond": round(temper.bond_strength)}
        seed.blocks["BONDS"] = [pairs(bond | {"notes": shortened(temper.human or soul.human, 300)})]

    themes, unsettled = themes_in(view), list(contradictions.open_in(view)[:LISTED])
    sides = [[m for m in (found.first, found.second) if m] for found in unsettled]
    interests = interests_among(themes)
    listed = {name: [i.label for i in found[:7]] for name, found in interests}
    ideas = themes.filter(stage=Theme.Stage.GROWING, dreams__gt=1)[:LISTED]
    proposed = themes.filter(review__status="pending")[:1]
    seed.blocks |= {
        "INTERESTS": list(filter(None, [pairs(listed)])),
        "DREAMS": [pairs({"idea": idea.label, "dreams": idea.dreams}) for idea in ideas],
        "SHADOW": [pairs({"open": "↔".join(shortened(m.content, 80) for m in s)}) for s in sides],
        "GROWTH": [pairs({"version": soul.version})],
        "VORSCHLAG": [pairs({"idea": idea.label, "status": "open"}) for idea in proposed],
    }
    return seed, [memory.public_id for side in sides for memory in side]


def _standing_digests(view: View, served: QuerySet[Memory]) -> list[Digest]:
    """The reader's own first. One is withheld when any source is, or all have been archived."""
    digests = list(Digest.objects.filter(space__in=view.spaces).order_by("space__owner", "space"))
    sources = [public_id for digest in digests for public_id in digest.sources]
    is_archived = dict(served.filter(public_id__in=sources).values_list("public_id", "is_archived"))
    standing = [digest for digest in digests if is_archived.keys() >= set(digest.sources)]
    return [digest for digest in standing if not all(map(is_archived.get, digest.sources))]


def _lines(memories: QuerySet[Memory]) -> QuerySet[Any]:
    uses = Usage.objects.filter(memory=OuterRef("id")).values("uses")
    scores = passing(memories.filter(layer=PROCEDURAL), is_old_score, "content")
    unscored = memories.exclude(scores)
    return unscored.defer("content", "metadata").annotate(
        opening=FirstCharacters("content", 2500), uses=Coalesce(Subquery(uses), 0)
    )


def _ranked(served: QuerySet[Memory]) -> list[Any]:
    """Facts before exchanges, and each by recency, confidence, importance and use."""
    active = served.filter(is_pinned=False, is_archived=False, document=None)
    newest = _lines(active.exclude(layer=TRANSCRIPT)).exclude(DOUBTFUL).order_by("-id")
    facts = newest.exclude(layer=EPISODIC)[:NEWEST_FACTS]
    episodes, now = newest.filter(layer=EPISODIC)[:NEWEST_EPISODES], timezone.now()
    return [
        memory
        for found in (facts, episodes)
        for memory in sorted(found, key=lambda memory: -_worth(memory, now))
    ]


def _worth(memory: Any, now: datetime) -> float:
    recency = 0.5 ** max((now - memory.occurred_at) / HALF_LIFE, 0)
    use = min(memory.uses, 4) / 4
    return float(0.4 * use + 0.25 * recency + 0.15 * memory.confidence + 0.02 * memory.importance)


def _entry(view: View, memory: Any, tag: str) -> Entry:
    topic = memory.layer if memory.domain == DEFAULT_DOMAIN else memory.domain
    day = memory.occurred_at.astimezone(view.access.org.zone).date()
    text = memory.opening if tag == CORE else said_in(memory.opening)
    return Entry(tag, memory.confidence, memory.uses, day, shortened(topic, 24), text)


def _condensed(view: View, digest: Digest, line: dict[str, str]) -> Entry:
    day = digest.created_at.astimezone(view.access.org.zone).date()
    return Entry(ACTIVE, 0.5, 0, day, shortened(line["topic"], 24), line["text"])
