"""Clients that register themselves. Anyone may, so those that fall out of use are dropped."""

from collections.abc import Mapping
from datetime import timedelta

from django.utils import timezone

from orgs.models import RegisteredClient
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.schemas import as_uuid

KEPT_UNUSED = timedelta(days=90)


def register_client(client_id: str, metadata: Mapping[str, object], secret: str | None) -> None:
    RegisteredClient.objects.filter(last_used_at__lt=timezone.now() - KEPT_UNUSED).delete()
    RegisteredClient.objects.create(
        id=client_id, metadata=metadata, secret_hash=sha256_hex(secret) if secret else ""
    )


def find_client(client_id: str) -> RegisteredClient | None:
    return RegisteredClient.objects.filter(id__in=[as_uuid(client_id)]).first()


def note_client_use(client_id: str) -> None:
    RegisteredClient.objects.filter(id__in=[as_uuid(client_id)]).update(last_used_at=timezone.now())
