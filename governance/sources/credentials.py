"""An S3 source's own key, sealed under the master key."""

import json

from governance.models import KnowledgeSource
from soulkeep.lib.crypto import master_key, seal, unseal

PURPOSE = "source credentials"


def sealed(key_id: str, secret: str) -> bytes:
    return seal(json.dumps([key_id, secret]).encode(), master_key(PURPOSE))


def credentials_of(source: KnowledgeSource) -> list[str] | None:
    if source.sealed_credentials is None:
        return None
    return list(json.loads(unseal(bytes(source.sealed_credentials), master_key(PURPOSE))))
