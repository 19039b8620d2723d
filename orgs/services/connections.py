"""OAuth connections: consent, tokens, and their end. Only hashes of tokens are stored."""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from orgs import tokens
from orgs.access import Access, in_org
from orgs.connection_schemas import ConnectionRequest
from orgs.models import ApiKey, Connection, ConnectionToken
from orgs.policy import policy_of
from orgs.selectors.access import access_of_key
from orgs.selectors.connections import access_connection, find_token
from orgs.services.keys import hold_credential, note_use, store_key
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Forbidden, Unauthenticated

Kind = ConnectionToken.Kind

LIFETIMES = {
    Kind.CODE: timedelta(minutes=5),
    Kind.ACCESS: timedelta(minutes=15),
    Kind.REFRESH: timedelta(days=30),
}
# A client with several requests under way, or whose answer was lost, refreshes more than once.
REFRESH_GRACE = timedelta(seconds=30)
ENDED = "The connection has ended; connect again."
SHUT_OUT = "The org's admins do not allow this client."


class Admitted(NamedTuple):
    access: Access
    may_write: bool


class TokenPair(NamedTuple):
    access_token: str
    refresh_token: str
    may_write: bool


@in_org
def connect(access: Access, asked: ConnectionRequest, *, soul_id: UUID, may_write: bool) -> str:
    """Record a member's consent, and give the code that the client trades for tokens.

    The caller has found the soul through the same Access.
    """
    if access.login is None:
        raise Forbidden("Only a member who is signed in can connect a client.")
    access.require_content()
    if not policy_of(access.org).admits_client(asked.client_id, asked.redirect_uri):
        raise Forbidden(SHUT_OUT)
    hold_credential(access)
    key, _ = store_key(
        access,
        name=asked.client_name,
        purpose=ApiKey.Purpose.CONNECTION,
        member=access.login,
        soul_ids=[soul_id],
        expires_at=timezone.now() + LIFETIMES[Kind.CODE],
    )
    kept = {"client_id", "resource", "redirect_uri", "is_redirect_named", "code_challenge"}
    connection = Connection.objects.create(
        org=access.org,
        key=key,
        may_write=may_write and asked.wants_write,
        **asked.model_dump(include=kept),
    )
    payload = _named(connection) | {"soul": str(soul_id), "may_write": connection.may_write}
    journal(access, "connection.opened", payload)
    return _issue(connection, Kind.CODE, may_write=connection.may_write)


def redeem(token: ConnectionToken, *, may_write: bool) -> TokenPair:
    """Spend a code or a refresh token, whose client has been authenticated, on new tokens.

    A later use means that two parties hold it. Either may be the thief, so the connection ends.
    """
    connection, now = token.connection, timezone.now()
    with org_transaction(token.org_id):
        key = _key_of(connection, lock=True)
        _require_open(connection, key)
        if _spend(token, now):
            ApiKey.objects.filter(id=key.id).update(expires_at=now + LIFETIMES[Kind.REFRESH])
            may_write = may_write and token.may_write
            return TokenPair(
                _issue(connection, Kind.ACCESS, may_write=may_write),
                _issue(connection, Kind.REFRESH, may_write=token.may_write),
                may_write,
            )
        _end(access_of_key(key), connection, "reused")
    raise Unauthenticated("That was already used, so the connection has been ended.")


def authenticate_token(secret: str, resource: str) -> Admitted:
    """The member's Access as it is now, within the connection's soul."""
    token = find_token(secret, Kind.ACCESS)
    if token is None or token.connection.resource != resource:
        raise Unauthenticated("The access token is not valid.")
    if token.expires_at <= timezone.now():
        raise Unauthenticated("The access token is expired.")
    with org_transaction(token.org_id):
        key = _key_of(token.connection)
        _require_open(token.connection, key)
        note_use(key)
        return Admitted(access_of_key(key), token.may_write)


@in_org
def revoke_connection(access: Access, connection_id: UUID) -> Connection:
    connection = access_connection(access, connection_id)
    _end(access, connection, "revoked")
    return connection


def surrender(token: ConnectionToken) -> None:
    """The client itself ends the connection, by any of its tokens."""
    with org_transaction(token.org_id):
        _end(access_of_key(_key_of(token.connection)), token.connection, "surrendered")


@in_org
def prune_tokens(access: Access) -> None:
    ConnectionToken.objects.filter(expires_at__lt=timezone.now()).delete()


def _spend(token: ConnectionToken, now: datetime) -> bool:
    """The grace runs from the first use, so that using it again cannot prolong it."""
    row = ConnectionToken.objects.filter(id=token.id)
    if row.filter(spent_at=None).update(spent_at=now):
        return True
    return token.kind == Kind.REFRESH and row.filter(spent_at__gt=now - REFRESH_GRACE).exists()


def _key_of(connection: Connection, *, lock: bool = False) -> ApiKey:
    keys = ApiKey.objects.select_related("org", "member").filter(id=connection.key_id)
    key = (keys.select_for_update(of=["self"], no_key=True) if lock else keys).first()
    if key is None:  # Its member has just been erased.
        raise Unauthenticated(ENDED)
    return key


def _require_open(connection: Connection, key: ApiKey) -> None:
    if key.status != "active" or not (key.member and key.member.is_member):
        raise Unauthenticated(ENDED)
    if not policy_of(key.org).admits_client(connection.client_id, connection.redirect_uri):
        raise Unauthenticated(SHUT_OUT)


def _issue(connection: Connection, kind: Kind, *, may_write: bool) -> str:
    secret = tokens.new_token(tokens.OAUTH[kind], connection.org_id)
    ConnectionToken.objects.create(
        org_id=connection.org_id,
        connection=connection,
        kind=kind,
        token_hash=sha256_hex(secret),
        may_write=may_write,
        expires_at=timezone.now() + LIFETIMES[kind],
    )
    return secret


def _end(access: Access, connection: Connection, reason: str) -> None:
    key = ApiKey.objects.filter(id=connection.key_id, revoked_at=None)
    if key.update(revoked_at=timezone.now()):
        journal(access, "connection.ended", _named(connection) | {"reason": reason})


def _named(connection: Connection) -> dict[str, object]:
    return {"connection": str(connection.id), "key": str(connection.key_id)}
