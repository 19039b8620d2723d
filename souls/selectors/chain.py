from datetime import datetime
from itertools import pairwise

from django.db.models import QuerySet

from orgs.access import Access, in_org
from soulkeep.lib.prepared import fetch
from souls.models import ChainEntry, Soul, TrustChain
from souls.selectors.souls import access_soul


@in_org
def chain_entries(
    access: Access, reference: str, action: str | None = None
) -> QuerySet[ChainEntry]:
    entries = access_chain(access, access_soul(access, reference)).entries.order_by("seq")
    return entries.filter(action__startswith=action) if action else entries


def access_chain(access: Access, soul: Soul) -> TrustChain:
    # Even its length would tell a member how much other people have stored.
    access.require_auditor("read a trust chain")
    return TrustChain.objects.get(soul=soul)


# A chain's entries are numbered in order of time, so two look-ups count a day of any size.
_CHANGES_BEFORE = """
SELECT (
    SELECT coalesce(sum(latest.seq + 1), 0)::bigint FROM souls_trustchain chain, LATERAL (
        SELECT seq FROM souls_chainentry WHERE chain_id = chain.id AND timestamp < moment
        ORDER BY timestamp DESC, seq DESC LIMIT 1
    ) AS latest
) FROM unnest(%s::timestamptz[]) AS moment ORDER BY moment
"""


@in_org
def count_changes_between(access: Access, moments: list[datetime]) -> list[int]:
    """The signed changes to all souls, from each moment to the next."""
    access.require_auditor("see the org's activity")
    return [after - before for (before,), (after,) in pairwise(fetch(_CHANGES_BEFORE, [moments]))]
