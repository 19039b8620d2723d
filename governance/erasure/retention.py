"""The org's retention rules, applied by a job a slice at a time."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from governance.erasure.erasure import Erasure, on_hold
from governance.services.memories import overtake_corrections
from memory.models import Memory, Source, Space, Trace
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.models import Hold
from orgs.policy import Retention, policy_of
from orgs.services.records import journal
from souls.services.chain import sign_on_chain

RETENTION_JOB = "apply_retention"
SLICE = 1000


@in_org
def apply_retention(access: Access, org_id: UUID) -> bool:
    erasure = Erasure(access)
    for rule in policy_of(access.org).retention:
        if due := list(_due(rule).select_related("space__soul")[:SLICE]):
            if rule.then == "erase":
                # Each earlier version has an age of its own.
                erasure.memories([memory.id for memory in due], with_earlier_versions=False)
                erasure.sign()
            else:
                _expire(access, due)
            journal(access, "retention.applied", {**rule.model_dump(), "count": len(due)})
            return True
    return False


def _due(rule: Retention) -> QuerySet[Memory]:
    """Documents stay; so do pinned and held memories, with whatever they were drawn from."""
    spaces = {
        "scope": Q(covered_by__contains=[rule.scope]),
        "personal": Q(owner__isnull=False),
        "conversations": Q(),
    }[rule.kind]
    due = Memory.objects.filter(
        space__in=Space.objects.filter(spaces),
        occurred_at__lt=timezone.now() - timedelta(rule.days),
        is_pinned=False,
        document=None,
    )
    if rule.kind == "conversations":
        due = due.exclude(conversation="")
    if rule.layer:
        due = due.filter(layer=rule.layer)
    if rule.then == "expire":
        return due.filter(state=Memory.State.ACTIVE)
    due = due.exclude(Exists(Source.objects.filter(source=OuterRef("id"), memory__is_pinned=True)))
    if not Hold.objects.exists():
        return due
    held = Memory.objects.filter(on_hold())
    held_traces = Trace.objects.filter(on_hold() | Q(offered_as__in=held))
    cited = held_traces.values_list("context", flat=True)
    return (
        due.exclude(id__in=held.values("id"))
        .exclude(id__in=held.filter(origin__isnull=False).values("origin"))
        .exclude(public_id__in={memory_id for context in cited for memory_id in context})
    )


def _expire(access: Access, memories: list[Memory]) -> None:
    lock_spaces(memory.space for memory in memories)
    ids = [memory.id for memory in memories]
    active = Memory.objects.filter(id__in=ids, state=Memory.State.ACTIVE)
    active.update(state=Memory.State.EXPIRED, ended_at=timezone.now())
    overtake_corrections(access, ids)
    for soul in sorted({memory.space.soul for memory in memories}, key=lambda soul: soul.id):
        expired = [str(m.public_id) for m in memories if m.space.soul_id == soul.id]
        sign_on_chain(access, soul, "memory.expire", {"ids": expired})
