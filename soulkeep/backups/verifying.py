"""Checking every org's journal and every soul's chain against the tables."""

from uuid import UUID

from governance.selectors.verification import verify_org, verify_soul
from orgs.access import Access
from orgs.models import Org
from orgs.tenancy import org_transaction
from soulkeep.lib.progress import Progress, advance
from soulkeep.lib.schemas import Output
from souls.models import Soul


class VerifiedOrg(Output):
    id: UUID
    name: str
    journal_entries: int
    souls: int
    memories: int
    faults: list[str]


def verify_everything() -> list[VerifiedOrg]:
    return [_verify(Access.operator(org)) for org in Org.objects.order_by("name")]


def _verify(access: Access) -> VerifiedOrg:
    journal = verify_org(access)
    faults = [f"The journal: {journal.first_failure.reason}"] if journal.first_failure else []
    faults += journal.discrepancies
    with org_transaction(access.org.id):
        soul_ids = list(Soul.objects.values_list("id", flat=True))
    memories = 0
    for number, soul_id in enumerate(soul_ids):
        advance(Progress(f"Verifying the souls of {access.org.name}", number, len(soul_ids)))
        chain = verify_soul(access, str(soul_id))
        memories += chain.memories_checked
        # A tampered chain that an admin once imported on purpose is no fault of the backup.
        accepted = [segment.first_failure for segment in chain.segments if segment.is_intact]
        if chain.first_failure and chain.first_failure not in accepted:
            faults.append(f"The soul {soul_id}: {chain.first_failure.reason}")
    return VerifiedOrg.of(
        access.org,
        journal_entries=journal.length,
        souls=len(soul_ids),
        memories=memories,
        faults=faults,
    )
