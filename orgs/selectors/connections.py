from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from orgs import tokens
from orgs.access import Access, in_org
from orgs.models import Connection, ConnectionToken
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import NotFound
from soulkeep.lib.prepared import Prepared

_TOKENS = Prepared(ConnectionToken.objects.all(), "connection")


def visible_connections(access: Access) -> QuerySet[Connection]:
    """Those that have not ended: all for an admin, and their own for a member."""
    found = Connection.objects.filter(key__revoked_at=None, key__expires_at__gt=timezone.now())
    found = found.select_related("org", "key__member").order_by("-created_at", "-id")
    if access.is_admin:
        return found
    return found.filter(key__member=access.member) if access.is_whole_member else found.none()


@in_org
def access_connection(access: Access, connection_id: UUID) -> Connection:
    connection = visible_connections(access).filter(id=connection_id).first()
    if connection is None:
        raise NotFound("No such connection.")
    return connection


def find_token(secret: str, kind: ConnectionToken.Kind) -> ConnectionToken | None:
    """With its connection. It may be spent or expired."""
    org_id = tokens.org_of(secret, tokens.OAUTH[kind])
    if org_id is None:
        return None
    with org_transaction(org_id):
        return _TOKENS.first(Q(token_hash=sha256_hex(secret)))
