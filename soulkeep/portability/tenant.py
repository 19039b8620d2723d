"""The tables of a whole org, as they travel in its export."""

from graphlib import TopologicalSorter
from typing import Any

from django.apps import apps
from django.db.models import Field, Model

from governance.copies.models import Chunk, Transfer
from governance.models import Carried, Consent, Peer
from memory.context.models import StoredResponse
from memory.learning.models import Meaning
from memory.models import BucketObject, Embedding, Memory, Unembedded
from orgs.models import ConnectionToken, IdempotencyRecord, TenantModel
from soulkeep.portability.learnt import CURSORS

FORMAT, VERSION = "soulkeep-org", 2
MANIFEST, ACCOUNTS = "manifest.json", "accounts.json"
# Before a file that has a password.
ENCRYPTED_MARK = b"SOULKEEP-ENCRYPTED-1\n"

# Indexes are built again, and the others serve only a client that is in mid-work.
_LEFT_OUT = (
    *(Embedding, Unembedded, Meaning),
    *(IdempotencyRecord, Transfer, Chunk, StoredResponse, ConnectionToken),
    BucketObject,  # It is of this server's bucket. The files themselves travel in their rows.
    *(Peer, Carried, Consent),  # A pairing is this server's: two could not share its keys.
)


def tables() -> list[type[Model]]:
    """Each after those that it refers to. A new table is included by itself."""
    models: list[Any] = [
        m for m in apps.get_models() if issubclass(m, TenantModel) and m not in _LEFT_OUT
    ]
    needs = {
        model: {*map(_needed_by, model._meta.concrete_fields)} & {*models} - {model}
        for model in models
    }
    return list(TopologicalSorter(needs).static_order())


def member_of(model: type[Model]) -> str:
    return f"tables/{model._meta.db_table}.json"


def _needed_by(field: "Field[Any, Any]") -> Any:
    return Memory if field.name in CURSORS else field.related_model
