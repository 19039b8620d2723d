"""A soul's lock, and the versions that record who it has been."""

from orgs.access import Access
from soulkeep.lib.crypto import salted_digest
from soulkeep.lib.errors import JUST_DELETED, Conflict
from souls.models import Soul, SoulVersion
from souls.selectors.souls import require_changeable


def lock_soul(soul: Soul) -> Soul:
    """As it is now. Taken before a proposal's lock, and before the chain's."""
    found = Soul.objects.select_for_update(no_key=True).filter(id=soul.id).first()
    if found is None:
        raise Conflict(JUST_DELETED)
    return found


def lock_changeable_soul(soul: Soul) -> Soul:
    soul = lock_soul(soul)
    require_changeable(soul)
    return soul


def record_version(access: Access, soul: Soul, change: str) -> dict[str, object]:
    """Of a soul that has just been saved. Returns what the chain should say of it."""
    version = SoulVersion.objects.create(
        org=access.org,
        soul=soul,
        number=soul.version,
        change=change,
        actor=access.actor,
        snapshot=soul.snapshot,
    )
    return {"version": version.number, "digest": salted_digest(version.salt, version.snapshot)}
