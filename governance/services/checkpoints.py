from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from governance.models import Checkpoint
from orgs.access import Access, in_org
from orgs.models import Journal
from orgs.selectors.records import seed_of
from orgs.signing import sign
from soulkeep.lib.crypto import canonical_json
from souls.models import TrustChain

CHECKPOINT_JOB = "make_checkpoint"
KEPT = timedelta(days=90)


@in_org
def make_checkpoint(access: Access) -> Checkpoint:
    access.require_auditor("make a checkpoint")
    journal, now = Journal.objects.select_related("key").get(), timezone.now()
    chains = TrustChain.objects.values_list("soul", "length", "tip")
    statement = canonical_json(
        {
            "org": str(access.org.id),
            "at": now.isoformat(),
            "journal": {"length": journal.length, "tip": journal.tip},
            "chains": {str(soul): {"length": length, "tip": tip} for soul, length, tip in chains},
        }
    )
    Checkpoint.objects.filter(created_at__lt=now - KEPT).delete()
    return Checkpoint.objects.create(
        org=access.org,
        statement=statement,
        public_key=journal.key.public_key,
        signature=sign(statement, seed_of(journal.key)),
    )


def make_scheduled_checkpoint(access: Access, org_id: UUID) -> bool:
    make_checkpoint(access)
    return False
