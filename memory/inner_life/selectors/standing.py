"""The checks that concern a whole soul, made for many souls at once."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory.inner_life.growth import objection
from memory.inner_life.models import Beat, Pulse
from memory.inner_life.selectors.timeline import MOST_SEED_FAILURES
from memory.inner_life.stance import Commitments
from memory.inner_life.wording import counted
from memory.learning.models import Engine, Run
from orgs.access import Access
from orgs.models import ApiKey, Delivery, Webhook
from souls import traits
from souls.models import Mutation, Soul

# The exchanges that a dream's proposal rests on are by then old news.
LAPSES_AFTER = timedelta(days=30)
EXPIRY_WARNING = timedelta(days=7)


class Logged(NamedTuple):
    outcome: str
    notes: list[str]


def is_from_a_dream() -> Exists:
    """Of mutations."""
    runs = Run.objects.filter(soul=OuterRef("soul"), proposals__contains=[OuterRef("id")])
    return Exists(runs)


def lapsed_proposals() -> QuerySet[Mutation]:
    old = Q(status=Mutation.Status.PENDING, created_at__lt=timezone.now() - LAPSES_AFTER)
    return Mutation.objects.filter(old, is_from_a_dream())


def objection_to(access: Access, soul: Soul, mutation: Mutation) -> str | None:
    if not soul.axioms or mutation.trait == traits.HUMAN:
        return None
    axioms = Commitments(soul.axioms, access.org.language)
    return objection(mutation.trait, mutation.old_value, mutation.new_value, axioms)


def proposal_checks(access: Access, souls: Sequence[Soul]) -> tuple[dict[UUID, Logged], set[UUID]]:
    """For the souls that have any open; with those that have one of their own to withdraw."""
    by_id, objections = {soul.id: soul for soul in souls}, defaultdict(list)
    for mutation in Mutation.objects.filter(soul__in=by_id, status=Mutation.Status.PENDING):
        objections[mutation.soul_id].append(objection_to(access, by_id[mutation.soul_id], mutation))
    checks = {}
    for soul_id, found in objections.items():
        unfit = sum(map(bool, found))
        notes = [f"Waiting for review: {len(found)}."]
        notes += [f"Of those, not in keeping with the axioms: {unfit}."] * bool(unfit)
        checks[soul_id] = Logged(Beat.Outcome.ATTENTION if unfit else Beat.Outcome.OK, notes)
    return checks, set(lapsed_proposals().filter(soul__in=by_id).values_list("soul", flat=True))


def connection_checks(souls: Sequence[Soul]) -> dict[UUID, Logged]:
    """For the souls that have any: a model, a webhook, or a service key that can reach them."""
    now, engine, shared = timezone.now(), Engine.objects.first(), []
    failed_at, worked_at = (
        (engine.last_error_at, engine.last_success_at) if engine else (None, None)
    )
    if failed_at and (worked_at is None or failed_at > worked_at):
        shared.append("The language model's last call failed.")
    undelivered = Delivery.objects.filter(
        status=Delivery.Status.FAILED, attempted_at__gt=now - timedelta(days=1)
    )
    if count := undelivered.count():
        shared.append(f"{counted(count, 'webhook event')} could not be delivered.")
    usable = Q(expires_at=None) | Q(expires_at__gt=now)
    keys = list(
        ApiKey.objects.filter(
            usable, purpose=ApiKey.Purpose.API, member=None, revoked_at=None, rotated_at=None
        )
    )
    stopped = Pulse.objects.filter(seed_failures__gte=MOST_SEED_FAILURES)
    stopped_ids = set(stopped.values_list("soul", flat=True))
    has_any, checks = bool(engine) or Webhook.objects.exists(), {}
    for soul in souls:
        own = [key for key in keys if key.soul_ids is None or soul.id in key.soul_ids]
        expiring = sum(bool(k.expires_at and k.expires_at < now + EXPIRY_WARNING) for k in own)
        notes = shared + [f"Service keys that expire within a week: {expiring}."] * bool(expiring)
        notes += ["The model no longer condenses the seed; resume it."] * (soul.id in stopped_ids)
        if has_any or own:
            checks[soul.id] = Logged(Beat.Outcome.ATTENTION if notes else Beat.Outcome.OK, notes)
    return checks
