"""The org's retention rules, and memories' dates of expiry, applied by a job a slice at a time."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from governance.erasure.erasure import Erasure
from memory.answers.voices import REFLECTION
from memory.expiry import expiry_stamp
from memory.lifecycle import Changing
from memory.models import Memory, Source, Space, Trace
from memory.models.memories import BUILT_IN_LAYERS, EVIDENCE, TRANSCRIPT
from memory.selectors.derivations import resting_under, spaces_of_copies, under_pins
from memory.selectors.oversight import on_hold
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.models import Hold
from orgs.policy import Retention, policy_of
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.errors import Invalid

RETENTION_JOB = "apply_retention"
SLICE = 1000
OWN_LAYERS = (*BUILT_IN_LAYERS, EVIDENCE, TRANSCRIPT, REFLECTION)


@in_org
def apply_retention(access: Access, org_id: UUID) -> bool:
    lock_org(access)
    for rule in policy_of(access.org).retention:
        if due := list(_due(rule).select_related("space__soul")[:SLICE]):
            if rule.then == "erase":  # Each earlier version has an age of its own.
                ids = [memory.id for memory in due]
                Erasure(access, memories=ids, with_earlier_versions=False).carry_out()
            else:  # A soul at a time, so that no chain is locked before a space.
                due = [memory for memory in due if memory.space.soul == due[0].space.soul]
                _expire(access, due)
            journal(access, "retention.applied", {**rule.model_dump(), "count": len(due)})
            return True
    if lapsed := list(_past_their_date().select_related("space__soul")[:SLICE]):
        _expire(access, [memory for memory in lapsed if memory.space.soul == lapsed[0].space.soul])
    return bool(lapsed)


@in_org
def has_retention_work(access: Access) -> bool:
    return bool(policy_of(access.org).retention) or _past_their_date().exists()


def _past_their_date() -> QuerySet[Memory]:
    """As with a rule, a pin keeps one."""
    is_past = Q(expires_at__lte=expiry_stamp(timezone.now()))
    active = Memory.objects.filter(is_past, state=Memory.State.ACTIVE, is_pinned=False)
    return active.filter(document=None, exchange=None).exclude(id__in=under_pins())


@in_org
def count_due(access: Access, rule: Retention) -> int:
    """How many memories a rule would take now, not counting what was drawn from them."""
    access.require_admin("change the org's policy")
    return _due(rule).count()


@in_org
def with_known_layer(access: Access, rule: Retention) -> Retention:
    """A rule for a layer that does not exist would be listed, and take nothing."""
    if not rule.layer:
        return rule
    layer = rule.layer.lower()
    if not _is_layer(layer):
        raise Invalid.field(
            "layer",
            f"No memory is in a layer “{rule.layer}”. The usual ones are {', '.join(OWN_LAYERS)}.",
        )
    return rule.model_copy(update={"layer": layer})


@in_org
def idle_rules(access: Access) -> list[Retention]:
    """Those whose layer does not exist. They are left as they are: mended, they would erase."""
    access.require_admin("change the org's policy")
    return [r for r in policy_of(access.org).retention if r.layer and not _is_layer(r.layer)]


def _is_layer(name: str) -> bool:
    return name in OWN_LAYERS or Memory.objects.filter(layer=name).exists()


def _due(rule: Retention) -> QuerySet[Memory]:
    """Documents stay; so do pinned and held memories, with whatever they were drawn from."""
    spaces = {
        "scope": Q(covered_by__contains=[rule.scope]),
        "personal": Q(owner__isnull=False),
        "companies": Q(company__isnull=False),
        "conversations": Q(),
    }[rule.kind]
    due = Memory.objects.filter(
        space__in=Space.objects.filter(spaces),
        occurred_at__lt=timezone.now() - timedelta(rule.days),
        is_pinned=False,
        document=None,
        exchange=None,  # An answer goes with its episode.
    )
    if rule.kind == "conversations":
        due = due.exclude(conversation="")
    if rule.layer:
        due = due.filter(layer=rule.layer)
    due = due.exclude(Exists(Source.objects.filter(source=OuterRef("id"), memory__is_pinned=True)))
    if rule.then == "expire":
        return due.filter(state=Memory.State.ACTIVE).exclude(id__in=under_pins())
    if not Hold.objects.exists():
        return due
    held = Memory.objects.filter(on_hold())
    held_traces = Trace.objects.filter(on_hold() | Q(offered_as__in=held))
    cited = held_traces.values_list("context", flat=True)
    return (
        due.exclude(id__in=held.values("id"))
        .exclude(id__in=resting_under(held))
        .exclude(id__in=held.filter(origin__isnull=False).values("origin"))
        .exclude(public_id__in={memory_id for context in cited for memory_id in context})
    )


def _expire(access: Access, due: list[Memory]) -> None:
    ids = [memory.id for memory in due]
    lock_spaces([*(memory.space for memory in due), *spaces_of_copies(ids)])
    active = Memory.objects.filter(id__in=ids, state=Memory.State.ACTIVE)
    with Changing(access, due[0].space.soul, "memory.expire") as changing:
        changing.end(list(active.select_related("space")), Memory.State.EXPIRED)
