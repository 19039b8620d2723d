from collections.abc import Mapping

from django.db.models import Q

from common.errors import Conflict
from orgs.access import Access, in_org
from orgs.services.records import append, lock_head
from souls.models import ChainEntry, Soul, TrustChain


@in_org
def sign_on_chain(access: Access, soul: Soul, action: str, payload: Mapping[str, object]) -> None:
    """Record a change on the soul's chain. The payload holds ids and salted digests only."""
    chain = lock_head(TrustChain, Q(soul=soul))
    if chain.soul_is_retired:
        raise Conflict(f"{soul.name} has just been retired; nothing was changed.")
    entry = ChainEntry(chain=chain, actor_did=soul.did, action=action)
    append(chain, entry, {**payload, "actor": access.actor})
