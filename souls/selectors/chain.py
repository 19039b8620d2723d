from django.db.models import Max, Min, QuerySet

from orgs.access import Access, in_org
from orgs.selectors.records import verify_records
from souls.models import ChainEntry, Soul, TrustChain
from souls.schemas import Verification
from souls.selectors.souls import access_soul


@in_org
def chain_entries(access: Access, reference: str) -> QuerySet[ChainEntry]:
    return _access_chain(access, access_soul(access, reference)).entries.order_by("seq")


@in_org
def verify_chain(access: Access, reference: str) -> Verification:
    soul = access_soul(access, reference)
    chain = _access_chain(access, soul)
    entries = chain.entries.filter(seq__lt=chain.length)
    span = entries.aggregate(span=Max("timestamp") - Min("timestamp"))["span"]
    return Verification.of(
        verify_records(chain, entries),
        soul=soul.name,
        did=soul.did,
        signers=sorted(entries.values_list("actor_did", flat=True).distinct()),
        time_span_seconds=None if span is None else span.total_seconds(),
    )


def _access_chain(access: Access, soul: Soul) -> TrustChain:
    # Even its length would tell a member how much other people have stored.
    access.require_auditor("read a trust chain")
    return TrustChain.objects.get(soul=soul)
