"""Checking the records, and the tables against them. Each check reads one snapshot, as a stream."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Min, QuerySet

from governance.models import Checkpoint
from governance.replay import Replay, grant_key
from governance.schemas import OrgVerdict, SignedCheckpoint
from governance.selectors.ledger import Ledger
from orgs.access import Access
from orgs.encryption.fields import Altered
from orgs.models import CompanyGrant, Head, Journal, Person, Record, Scope
from orgs.schemas import FailureOut
from orgs.selectors.access import as_grants
from orgs.selectors.people import IS_MEMBER
from orgs.selectors.records import journal_entries, registered_keys, verify_records
from orgs.selectors.scopes import prefetched_grants
from orgs.signing import is_authentic, message_of
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Invalid
from souls.models import ROOT_ROLE, Soul, TrustChain
from souls.schemas import Verification
from souls.selectors.chain import access_chain
from souls.selectors.souls import access_soul


def verify_soul(
    access: Access, reference: str, checkpoint: SignedCheckpoint | None = None
) -> Verification:
    with org_transaction(access.org.id, as_snapshot=True):
        soul = access_soul(access, reference)
        chain, ledger = access_chain(access, soul), Ledger(soul)
        try:
            failure = verify_records(chain, chain.entries.all(), ledger.note).first_failure
            if not failure and checkpoint:
                end = _opened(checkpoint)["chains"].get(str(soul.id))
                failure = end and _cut(chain, chain.entries.all(), end)
            failure = failure or ledger.first_failure(chain.length)
        except Altered as altered:
            failure = FailureOut(seq=chain.length, reason=altered.detail)
        segments = list(ledger.segments())
        faults = (segment.first_failure for segment in segments if not segment.valid)
        failure = failure or next(faults, None)
        span = chain.entries.aggregate(span=Max("timestamp") - Min("timestamp"))["span"]
    return Verification(
        valid=not failure,
        first_failure=failure or None,
        length=chain.length + sum(segment.length for segment in segments),
        segments=segments,
        soul=soul.name,
        did=soul.did,
        signers=sorted(ledger.signers),
        time_span_seconds=None if span is None else span.total_seconds(),
        memories_checked=ledger.found,
    )


def verify_org(access: Access, checkpoint: SignedCheckpoint | None = None) -> OrgVerdict:
    entries, replay = journal_entries(access), Replay()
    with org_transaction(access.org.id, as_snapshot=True):
        journal = Journal.objects.get()
        verdict = verify_records(
            journal, entries, lambda e: replay.apply(e.action, e.scope, e.payload)
        )
        failure, discrepancies = verdict.first_failure, []
        if not failure:
            discrepancies = list(replay.differences(_tables(access)))
        if not failure and checkpoint:
            statement = _opened(checkpoint)
            failure = _cut(journal, entries, statement["journal"])
            discrepancies += _cut_chains(
                {s: end for s, end in statement["chains"].items() if s not in replay.deleted}
            )
    return OrgVerdict(
        valid=not failure and not discrepancies,
        length=journal.length,
        first_failure=failure,
        discrepancies=discrepancies,
    )


def visible_checkpoints(access: Access) -> QuerySet[Checkpoint]:
    access.require_auditor("see checkpoints")
    return Checkpoint.objects.order_by("-created_at", "-id")


def _opened(checkpoint: SignedCheckpoint) -> Any:
    is_ours = checkpoint.public_key in registered_keys(Journal.objects.get())
    if is_ours and is_authentic(checkpoint.statement, checkpoint.signature, checkpoint.public_key):
        statement = json.loads(checkpoint.statement)
        if "chains" in statement:  # The same key signs journal entries.
            return statement
    raise Invalid.field("checkpoint", "Has been changed, or is not signed by a key of this org.")


def _cut(head: Head, records: QuerySet[Record], end: dict[str, Any]) -> FailureOut | None:
    seq = end["length"] - 1
    last = records.filter(seq=seq).first()
    if last and seq < head.length and sha256_hex(message_of(last)) == end["tip"]:
        return None
    return FailureOut(seq=seq, reason=f"cut short or rewritten since the checkpoint, at seq {seq}")


def _cut_chains(ends: dict[str, Any]) -> Iterator[str]:
    chains = {str(chain.soul_id): chain for chain in TrustChain.objects.all()}
    for soul_id, end in ends.items():
        chain = chains.get(soul_id)
        if chain is None or _cut(chain, chain.entries.all(), end):
            yield f"The chain of soul {soul_id} has been cut short or rewritten."


def _tables(access: Access) -> Replay:
    members = Person.objects.filter(IS_MEMBER).prefetch_related(prefetched_grants())
    souls = Soul.objects.exclude(role=ROOT_ROLE, did=access.org.root_did)
    affiliated = Person.objects.exclude(company=None).values_list("id", "company")
    grants = CompanyGrant.objects.values_list("company", "person", "level")
    return Replay(
        affiliations={str(person): str(company) for person, company in affiliated.iterator()},
        company_grants={grant_key(company, person): level for company, person, level in grants},
        scopes=dict.fromkeys(Scope.objects.values_list("name", flat=True), True),
        members={
            str(member.id): (member.role, dict(as_grants(member.grants.all()).levels))
            for member in members.iterator(1000)
        },
        souls={
            str(soul_id): (scopes, lifecycle == Soul.Lifecycle.RETIRED)
            for soul_id, scopes, lifecycle in souls.values_list("id", "scopes", "lifecycle")
        },
    )
