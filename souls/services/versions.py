"""Saving who a soul is. Each change is a version, and overtakes the proposals that it touches."""

from typing import Any

from orgs.access import Access
from orgs.models import Person
from orgs.services.reviews import Status, settle
from soulkeep.lib.crypto import salted_digest
from souls.models import Mutation, Relationship, Soul, SoulVersion
from souls.selectors.evolution import current_value
from souls.selectors.souls import require_changeable
from souls.signals import changing
from souls.traits import Snapshot


def lock_soul(soul: Soul) -> Soul:
    """Taken before a proposal's lock, and before the chain's."""
    return Soul.objects.select_for_update(no_key=True).get(id=soul.id)


def lock_changeable_soul(soul: Soul) -> Soul:
    soul = lock_soul(soul)
    require_changeable(soul)
    return soul


def check_continuity_gate(access: Access, soul: Soul, candidate: Snapshot) -> dict[str, object]:
    """Let the layers above refuse a change, and return what they have the chain say of it."""
    answers: list[tuple[Any, Any]] = changing.send(
        Soul, access=access, soul=soul, candidate=candidate
    )
    return {name: value for _, signed in answers for name, value in signed.items()}


def save_version(access: Access, soul: Soul, change: str) -> dict[str, object]:
    """Save the soul as its next version, and return what the chain should say of it."""
    soul.version += 1
    soul.save()
    version = SoulVersion.objects.create(
        org=access.org,
        soul=soul,
        number=soul.version,
        change=change,
        actor=access.actor,
        snapshot=soul.snapshot,
    )
    _mark_stale(access, soul)
    return {"version": version.number, "digest": salted_digest(version.salt, version.snapshot)}


def save_human(access: Access, soul: Soul, person: Person, text: str) -> dict[str, object]:
    """Kept out of the soul's versions, which every admin can read."""
    relationship, _ = Relationship.objects.update_or_create(
        org_id=soul.org_id, soul=soul, person=person, defaults={"human": text}
    )
    _mark_stale(access, soul)
    digest = salted_digest(bytes(relationship.salt), text)
    return {"relationship": str(relationship.id), "human_digest": digest}


def _mark_stale(access: Access, soul: Soul) -> None:
    is_retired = soul.lifecycle == Soul.Lifecycle.RETIRED
    for mutation in Mutation.objects.filter(soul=soul, status=Status.PENDING).order_by("person"):
        if is_retired or mutation.old_value != current_value(soul, mutation.trait, mutation.person):
            settle(access, mutation, Status.STALE)
