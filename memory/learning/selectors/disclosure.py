"""All that a soul has worked out from one person's own memory, for their download."""

from collections.abc import Iterator
from typing import Any

from django.db.models import F, QuerySet

from memory.learning.models import (
    Edge,
    Evaluation,
    Event,
    Finding,
    Insight,
    Mention,
    SelfImage,
    Skill,
)
from memory.selectors.spaces import View
from orgs.tenancy import org_transaction


def learnt_in(view: View) -> Iterator[dict[str, Any]]:
    souls = {space.id: space.soul.name for space in view.spaces if space.owner_id}
    sections: dict[str, QuerySet[Any, Any]] = {
        "name": Mention.objects.values("name", "kind").distinct(),
        "edge": Edge.objects.values("source", "relation", "target", "valid_from", "valid_to"),
        "skill": Skill.objects.values("name", "level", "xp"),
        "self_image": SelfImage.objects.values("domain", "evidence"),
        "insight": Insight.objects.values("text"),
        "event": Event.objects.values("theme", "created_at"),
        "evaluation": Evaluation.objects.values("rubric", "score", "created_at"),
        "finding": Finding.objects.values("kind", "details", "created_at"),
    }
    for section, rows in sections.items():
        space = F("part__space_id" if rows.model is Finding else "space_id")
        with org_transaction(view.access.org.id):
            found = list(rows.annotate(held_in=space).filter(held_in__in=souls))
        for row in found:
            yield {"soul": souls[row.pop("held_in")], "type": section, **row}
