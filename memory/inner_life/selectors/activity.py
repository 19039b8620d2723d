"""What a soul has lately done, as one reader may see it.

Events are read from the rows that they are about, so an erasure or a lost grant takes them too.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from memory.dreaming.selectors.reports import runs_in
from memory.inner_life import hollowness
from memory.inner_life.models import Beat, GrowthReport, ReplyCheck
from memory.inner_life.schemas.people import ActivityQuery, Event
from memory.inner_life.selectors import contradictions
from memory.inner_life.selectors.follow_ups import follow_ups_in
from memory.inner_life.selectors.themes import themes_in
from memory.models import EPISODIC, Memory
from memory.selectors.oversight import visible_reviews
from memory.selectors.spaces import View, made_by, open_view
from orgs.access import Access, in_org
from soulkeep.lib.schemas import in_zone
from souls.selectors.evolution import visible_mutations

_RUNS = {
    "reflect": ("reflection.completed", "Reflected on recent exchanges"),
    "dream": ("dream.completed", "Looked for patterns in recent exchanges"),
    "archive": ("archive.completed", "Archived old exchanges"),
}


class _Found(NamedTuple):
    type: str
    about: UUID
    ts: datetime
    summary: str


@in_org
def recent_activity(access: Access, reference: str, asked: ActivityQuery) -> list[Event]:
    """Newest first."""
    view = open_view(access, reference, asked.user_id)
    since = asked.since and in_zone(asked.since, access.org.zone)
    found = [
        each
        for source in (_memories, _routines, _changes, _findings, _contact)
        for each in source(view, asked.limit)
        if since is None or each.ts > since
    ]
    found.sort(key=lambda each: each.ts, reverse=True)
    return [
        Event.of(each, id=f"{each.type}:{each.about}", source=view.one_soul.id)
        for each in found[: asked.limit]
    ]


def _memories(view: View, most: int) -> Iterator[_Found]:
    newest = Memory.objects.filter(view.servable, space__in=view.spaces).order_by("-id")
    for about, ts, layer in newest.values_list("public_id", "recorded_at", "layer")[:most]:
        summary = "Remembered an exchange" if layer == EPISODIC else "Remembered something"
        yield _Found("memory.written", about, ts, summary)


def _routines(view: View, most: int) -> Iterator[_Found]:
    runs = runs_in(view, view.one_soul).filter(is_dry=False, finished_at__isnull=False)
    for about, ts, routine in runs.values_list("id", "finished_at", "routine")[:most]:
        yield _Found(_RUNS[routine][0], about, ts, _RUNS[routine][1])  # type: ignore[arg-type]
    beats = Beat.objects.filter(soul=view.one_soul).order_by("-created_at")
    for about, ts in beats.values_list("id", "created_at")[:most]:
        yield _Found("heartbeat.started", about, ts, "Ran its regular checks")


def _changes(view: View, most: int) -> Iterator[_Found]:
    access, soul = view.access, view.one_soul
    versions = soul.versions.order_by("-number").values_list("id", "created_at", "number")
    for about, ts, number in versions[:most]:
        yield _Found("state.versioned", about, ts, f"Became version {number}")
    own = Q() if access.member or access.is_admin else made_by(access)  # A key serves many.
    own_or_personal = own and own | Q(memory__space__owner__isnull=False)
    for proposals in (
        visible_mutations(access).filter(own, soul=soul),
        visible_reviews(access).filter(own_or_personal, memory__space__in=view.spaces),
    ):
        fields = ("id", "created_at", "decided_at", "status")
        for about, ts, decided_at, status in proposals.values_list(*fields)[:most]:
            yield _Found("proposal.made", about, ts, "A proposal was made")
            if decided_at:
                yield _Found("proposal.decided", about, decided_at, f"A proposal is now {status}")
    if access.may_review(soul.scopes):
        drifts = GrowthReport.objects.filter(soul=soul, verdict=GrowthReport.Verdict.DRIFT)
        for about, ts in drifts.order_by("-created_at").values_list("id", "created_at")[:most]:
            yield _Found("drift.detected", about, ts, "A change was flagged as drift")


def _findings(view: View, most: int) -> Iterator[_Found]:
    for about, ts in themes_in(view).values_list("id", "created_at")[:most]:
        yield _Found("interest.detected", about, ts, "Noticed a recurring topic")
    for about, ts in contradictions.open_in(view).values_list("id", "created_at")[:most]:
        yield _Found("contradiction.found", about, ts, "Found a contradiction")


def _contact(view: View, most: int) -> Iterator[_Found]:
    access = view.access
    for about, ts in follow_ups_in(view).values_list("id", "created_at")[:most]:
        yield _Found("follow_up.raised", about, ts, "Raised a follow-up")
    own = Q(person=access.person) if access.person else Q(person=None, actor=access.actor)
    for check in ReplyCheck.objects.filter(own, soul=view.one_soul).order_by("-created_at")[:most]:
        if check.contradicted or check.unsupported:
            summary = "A reply said something of the past that memory does not bear out"
            yield _Found("reply.doubted", check.id, check.created_at, summary)
        if check.hollowness > hollowness.NOTABLE:
            yield _Found("reply.hollow", check.id, check.created_at, "A reply rang hollow")
