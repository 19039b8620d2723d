"""API keys. Only a hash is stored, so a key is shown once."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

from django.utils import timezone

from orgs import tokens
from orgs.access import Access, in_org
from orgs.models import Account, ApiKey, Grant, Person, Role
from orgs.schemas import KeyRotation, NewKey
from orgs.selectors.access import access_of_key, key_with_grants
from orgs.selectors.keys import access_key
from orgs.services.records import journal
from orgs.services.scopes import describe_grants, give_grants
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Conflict, Forbidden, Invalid, Unauthenticated
from soulkeep.lib.schemas import in_zone

# Noting every use would turn each read into a write.
LAST_USED_PRECISION = timedelta(minutes=10)
UNKNOWN_KEY = "The API key is not valid."


class Issued(NamedTuple):
    key: ApiKey
    token: str


def authenticate(token: str, purpose: ApiKey.Purpose = ApiKey.Purpose.API) -> Access:
    org_id = tokens.org_of(token, tokens.API_KEY)
    if org_id is None:
        raise Unauthenticated(UNKNOWN_KEY)
    with org_transaction(org_id):
        key, grants = key_with_grants(sha256_hex(token))
        if key is None or (key.member and not key.member.is_member):
            raise Unauthenticated(UNKNOWN_KEY)
        if key.status != "active":
            raise Unauthenticated(f"The API key is {key.status}.")
        if key.purpose != purpose:
            raise Forbidden("A key of kind `scim` works at /scim/v2 only, and no other does there.")
        note_use(key)
        return access_of_key(key, grants)


def note_use(key: ApiKey) -> None:
    now = timezone.now()
    if not key.last_used_at or now - key.last_used_at > LAST_USED_PRECISION:
        ApiKey.objects.filter(id=key.id).update(last_used_at=now)


@in_org
def issue_key(access: Access, new: NewKey, *, soul_ids: Sequence[UUID] | None) -> Issued:
    """Issue a service key, or a member key to the person whose memory the caller has open."""
    member = access.person if new.kind == "member" else None
    _require_issuer(access, new.kind, member)
    key, token = store_key(
        access,
        name=new.name,
        member=member,
        **_purpose(access, new.kind),
        acts_for_members=new.members,
        soul_ids=soul_ids,
        limited_to_grants=bool(member and new.scopes),
        expires_at=_no_later_than_issuer(access, member, _expiry(access, new.expires_at)),
        **_token_cap(access, new.daily_tokens, uuid4()),
    )
    give_grants(access, new.scopes, key=key)
    give_grants(access, new.outsider_scopes, key=key, for_outsiders=True)
    journal_key(access, key)
    return Issued(access_key(access, key.id), token)


@in_org
def rotate_key(access: Access, key_id: UUID, rotation: KeyRotation) -> Issued:
    """Issue a twin of a key, and let the old one run on for the overlap."""
    old = access_key(access, key_id)
    _require_issuer(access, old.kind, old.member)
    if old.status != "active":
        raise Conflict(f"The key is {old.status}; issue a new one.")
    if not ApiKey.objects.filter(id=old.id, rotated_at=None).update(rotated_at=timezone.now()):
        raise Conflict(
            "The key has been rotated already; rotate its successor, or issue a new one."
        )
    expires_at = _expiry(access, rotation.expires_at) or old.expires_at
    key, token = store_key(
        access,
        name=old.name,
        member=old.member,
        **_purpose(access, old.kind),
        acts_for_members=old.acts_for_members,
        soul_ids=old.soul_ids,
        limited_to_grants=old.limited_to_grants,
        expires_at=_no_later_than_issuer(access, old.member, expires_at),
        **_token_cap(access, old.daily_tokens, old.allowance),
    )
    copies = list(old.grants.all())
    for grant in copies:
        grant.id, grant.key = uuid4(), key
    Grant.objects.bulk_create(copies)
    overlap_ends = timezone.now() + timedelta(seconds=rotation.overlap_seconds)
    old.expires_at = min(overlap_ends, old.expires_at or overlap_ends)
    old.save(update_fields=["expires_at"])
    journal(access, "credential.rotated", {"key": str(old.id), "successor": str(key.id)})
    return Issued(access_key(access, key.id), token)


@in_org
def revoke_key(access: Access, key_id: UUID) -> None:
    key = access_key(access, key_id)
    if ApiKey.objects.filter(id=key.id, revoked_at=None).update(revoked_at=timezone.now()):
        journal(access, "credential.revoked", {"key": str(key.id)})


def store_key(access: Access, **fields: object) -> Issued:
    """Store a key. The caller has checked the right to issue it, and ends with `journal_key`."""
    token = tokens.new_token(tokens.API_KEY, access.org.id)
    key = ApiKey.objects.create(
        org=access.org, token_hash=sha256_hex(token), hint=token[-4:], **fields
    )
    return Issued(key, token)


def journal_key(access: Access, key: ApiKey, *, cause: UUID | None = None) -> None:
    grants = key.grants.select_related("node")
    payload = {
        "key": str(key.id),
        "person": key.member_id and str(key.member_id),
        "kind": key.kind,
        "members": key.acts_for_members,
        "daily_tokens": key.daily_tokens,
        "grants": describe_grants(grants.filter(for_outsiders=False)),
        "outsider_grants": describe_grants(grants.filter(for_outsiders=True)),
    }
    journal(access, "credential.acquired", payload, cause=cause)


def hold_credential(access: Access) -> None:
    """Before a member issues a key or an invite, which would outlive their own key or login if
    that were ended while the request is under way.
    """
    member, key = access.member, access.key
    if member is None or member.account is None:
        return
    held = Person.objects.select_for_update(no_key=True).filter(id=member.id, offboarded_at=None)
    is_member = bool(list(held))
    same_login = Account.objects.filter(
        id=member.account.id, login_round=member.account.login_round
    )
    credential = ApiKey.objects.filter(id=key.id, revoked_at=None) if key else same_login
    if not (is_member and credential.exists()):
        raise Unauthenticated("This key or login has just been ended.")


def _require_issuer(access: Access, kind: str, member: Person | None) -> None:
    hold_credential(access)
    if kind != "member":
        access.require_admin(f"issue {kind} keys")
    elif access.key and access.key.is_limited:
        raise Forbidden("A key that is limited to some scopes or souls cannot issue keys.")
    elif not (member and member.is_member and (access.is_operator or member == access.member)):
        # Not even an admin: the key would open that member's personal memory.
        raise Forbidden("Only a member can issue their own member key.")


def _purpose(access: Access, kind: str) -> dict[str, object]:
    """A SCIM key can offboard, so it reaches owners only if whoever is shown it does."""
    if kind != "scim":
        return {}
    return {"purpose": ApiKey.Purpose.SCIM, "manages_owners": access.role == Role.OWNER}


def _token_cap(access: Access, tokens: int | None, allowance: UUID | None) -> dict[str, object]:
    """What a capped key issues spends from that key's allowance, and has no higher a cap."""
    if access.key and (ceiling := access.key.daily_tokens) is not None:
        tokens = ceiling if tokens is None else min(tokens, ceiling)
        allowance = access.key.allowance
    return {} if tokens is None else {"daily_tokens": tokens, "allowance": allowance}


def _no_later_than_issuer(
    access: Access, member: Person | None, expires_at: datetime | None
) -> datetime | None:
    """A member key ends no later than the key that issues it, or expiry would bind nobody."""
    ceiling = access.key.expires_at if member and access.key else None
    return min(filter(None, [expires_at, ceiling]), default=None)


def _expiry(access: Access, moment: datetime | None) -> datetime | None:
    if moment is None:
        return None
    moment = in_zone(moment, access.org.zone)
    if moment <= timezone.now():
        raise Invalid.field("expires_at", "Must be in the future.")
    return moment
