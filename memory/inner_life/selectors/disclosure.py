"""All of a soul's inner life that concerns one person, for their download."""

from collections.abc import Iterator
from typing import Any

from django.db.models import F, QuerySet

from memory.inner_life.models import Contradiction, Digest, FollowUp, Outreach, ReplyCheck, Theme
from memory.selectors.spaces import View
from orgs.tenancy import org_transaction
from souls.models import Soul


def inner_life_in(view: View, souls: QuerySet[Soul]) -> Iterator[dict[str, Any]]:
    spaces = [space for space in view.spaces if space.owner_id]

    def in_spaces(rows: Any, *fields: str) -> QuerySet[Any, Any]:
        found: QuerySet[Any, Any] = rows.filter(space__in=spaces)
        return found.values(*fields, "created_at", soul_name=F("space__soul__name"))

    def theirs(rows: Any, *fields: str) -> QuerySet[Any, Any]:
        found: QuerySet[Any, Any] = rows.filter(person=view.access.person, soul__in=souls)
        return found.values(*fields, "created_at", soul_name=F("soul__name"))

    choices = ("is_enabled", "time_zone", "from_hour", "until_hour", "weights")
    sections = {
        "topic": in_spaces(Theme.objects, "label", "stage", "last_seen_at"),
        "contradiction": in_spaces(
            Contradiction.objects, "kind", "status", "first__public_id", "second__public_id"
        ),
        "condensing": in_spaces(Digest.objects, "state", "lines"),
        "follow_up": in_spaces(FollowUp.objects, "kind", "text", "answered_at", "rating"),
        "follow_up_settings": theirs(Outreach.objects, *choices, "engagement", "unanswered"),
        "reply_check": theirs(ReplyCheck.objects, "contradicted", "unsupported", "hollowness"),
    }
    for section, rows in sections.items():
        with org_transaction(view.access.org.id):
            found = list(rows)
        for row in found:
            yield {"soul": row.pop("soul_name"), "type": section, **row}
