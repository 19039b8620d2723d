"""The graph, self-model, skills, evaluations and events, in the one heap that the format has."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Exists, OuterRef

from memory.learning.levels import skill_key
from memory.learning.models import Edge, Evaluation, EventEpisode, SelfImage
from memory.learning.rubrics import self_confidence
from memory.learning.selectors.graph import USER, mentions_in
from memory.learning.selectors.growth import (
    INSIGHT_NOTE,
    anchor_is_shown,
    events_in,
    self_model_in,
    skills_in,
)
from memory.models import Memory
from memory.selectors.spaces import View
from soulkeep.lib.crypto import sha256_hex
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.selectors.entries import Entries
from souls.models import Soul

PASS_MARK = 0.5
# `soul.json` is read whole, and `learnt.json` has them all.
EVALUATIONS_LISTED = 100


def add_skills_and_scores(brought: Json, view: View, soul: Soul) -> None:
    known = {skill_key(skill["name"]): skill for skill in brought["skills"]}
    for skill in skills_in(view, soul).skills:
        if (found := known.get(skill.id)) is None:
            brought["skills"].append(skill.model_dump())
        elif (skill.level, skill.xp) > (found["level"], found["xp"]):
            found |= skill.model_dump(exclude={"id", "name"})
    newest = Evaluation.objects.filter(space__in=view.spaces).order_by("-created_at")
    for row in reversed(newest[:EVALUATIONS_LISTED]):
        results = [
            {"criterion": name, "passed": score >= PASS_MARK, "score": score}
            for name, score in sorted(row.criteria.items())
        ]
        brought["evaluations"].append(
            {
                "rubric_id": row.rubric,
                "overall_score": row.score,
                "criterion_results": results,
                "timestamp": row.created_at,
            }
        )


def add_graph(graph: Json, view: View, entries: Entries) -> None:
    names: dict[str, str] = {}
    times = Counter(mentions_in(view).values_list("key", "name", "kind").iterator())
    for key, name, kind in sorted(times, key=lambda each: (-times[each], *each[1:])):
        if key not in names:
            names[key] = name
            graph["entities"].setdefault(name, kind)
    shown = Exists(Memory.objects.filter(view.once_true, id=OuterRef("memory")))
    edges = Edge.objects.filter(shown, space_id__in=list(entries.spaces))
    rows = edges.values_list("source", "target", "relation", "valid_to", "valid_from")
    starts = {row[:-1]: row[-1] for row in rows.order_by("-valid_from").iterator()}
    found = []
    for (*ends, relation, end), start in starts.items():
        source, target = (
            (entries.user_id_of(key) or USER) if key.startswith("@") else names.get(key, key)
            for key in ends
        )
        graph["entities"].setdefault(source, "person")
        found.append(
            {
                "source": source,
                "target": target,
                "relation": relation,
                "valid_from": start,
                "valid_to": end,
            }
        )
    graph["edges"] += sorted(found, key=lambda edge: [str(value) for value in edge.values()])


def add_self_model(model: Json, view: View, soul: Soul) -> None:
    images = SelfImage.objects.filter(anchor_is_shown(view), space__in=view.spaces)
    for domain, evidence in sorted(images.values_list("domain", "evidence")):
        image = model["self_images"].setdefault(domain, {"domain": domain, "evidence_count": 0})
        image["evidence_count"] += evidence
        image["confidence"] = self_confidence(image["evidence_count"])
    if insight := self_model_in(view).self_insight:
        model["relationship_notes"][INSIGHT_NOTE] = insight
    model["domain_keywords"] = soul.seed_domains | model["domain_keywords"]


def add_events(events: list[Json], view: View, entries: Entries) -> None:
    episodes: dict[object, list[str]] = defaultdict(list)
    members = EventEpisode.objects.filter(event__space__in=view.spaces).order_by("memory")
    for event_id, memory_id in members.values_list("event", "memory"):
        episodes[event_id] += [entries.ids[memory_id]] if memory_id in entries.ids else []
    brought = {episode for event in events for episode in event["episode_ids"]}
    event: Any
    for event in events_in(view).order_by("created_at", "id"):
        ids = episodes[event.id]
        if not brought.issuperset(ids):
            events.append(
                {
                    "id": sha256_hex(ids[0])[:12],
                    "theme": event.theme,
                    "episode_ids": ids,
                    "started_at": event.started_at,
                    "last_updated": event.last_updated,
                }
            )
