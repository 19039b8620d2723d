"""The columns of an org that are sealed under the master key, and the subkey of each."""

from typing import Any, NamedTuple

from django.db.models import Field, Model

from governance.copies.models import Archive
from governance.models import KnowledgeSource, Peer
from governance.peers.envelopes import PURPOSE as PEERS
from governance.sources.credentials import PURPOSE as SOURCES
from memory.agency.models import GitHubHook, Step, Task, ToolServer
from memory.agency.sealing import PURPOSE as AGENCY
from memory.channels.models import Arrival, Channel, Reply
from memory.channels.sealing import PURPOSE as CHANNELS
from memory.learning.models import Engine, FurtherModel
from memory.llm.services import KEYS
from orgs.models import SigningKey, Webhook
from orgs.selectors.records import SEEDS
from orgs.services.webhooks import SECRETS

ARCHIVE_KEYS = "archive keys"


class Sealed(NamedTuple):
    model: type[Model]
    name: str
    purpose: str


COLUMNS = [
    Sealed(SigningKey, "sealed_seed", SEEDS),
    Sealed(Webhook, "sealed_secret", SECRETS),
    Sealed(Engine, "sealed_key", KEYS),
    Sealed(FurtherModel, "sealed_key", KEYS),
    Sealed(ToolServer, "sealed_headers", AGENCY),
    Sealed(GitHubHook, "sealed_secret", AGENCY),
    Sealed(Task, "sealed_messages", AGENCY),
    Sealed(Step, "sealed", AGENCY),
    Sealed(KnowledgeSource, "sealed_credentials", SOURCES),
    Sealed(Peer, "sealed_keys", PEERS),
    Sealed(Channel, "sealed_credentials", CHANNELS),
    Sealed(Arrival, "sealed_content", CHANNELS),
    Sealed(Reply, "sealed_content", CHANNELS),
    Sealed(Archive, "sealed_key", ARCHIVE_KEYS),
]
_PURPOSES = {(column.model, column.name): column.purpose for column in COLUMNS}


def purpose_of(field: "Field[Any, Any]") -> str | None:
    """An export unseals these, since the other server has another master key."""
    return _PURPOSES.get((field.model, field.name))
