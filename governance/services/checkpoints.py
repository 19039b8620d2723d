from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from governance import anchors
from governance.copies.models import Archive
from governance.models import Checkpoint
from orgs.access import Access, in_org
from orgs.models import Journal
from orgs.selectors.records import seed_of
from orgs.signing import sign
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import canonical_json
from souls.models import TrustChain

CHECKPOINT_JOB = "make_checkpoint"
KEPT = timedelta(days=90)
RETRIED = timedelta(minutes=10)


def make_checkpoint(access: Access, *, anchor: bool = False) -> Checkpoint:
    access.require_auditor("make a checkpoint")
    if not anchor:
        return save_checkpoint(access, _signed(access))
    access.require_admin("anchor a checkpoint")  # It may cost the operator money.
    anchors.require_anchoring("anchor")
    return save_checkpoint(access, _anchored(_signed(access)))


def anchored_for_archive(access: Access, soul_id: UUID, digest: str) -> Checkpoint:
    """Of one soul, as it is kept for as long as the archive. The caller saves it with that."""
    return _anchored(_signed(access, Q(soul=soul_id), archive=digest))


def make_scheduled_checkpoint(access: Access, org_id: UUID) -> bool:
    """It is kept even if anchoring fails, and the job's next attempt then anchors the same one."""
    with org_transaction(org_id):
        waiting = Checkpoint.objects.filter(
            anchor__isnull=True, created_at__gt=timezone.now() - RETRIED
        )
        checkpoint = waiting.order_by("created_at").last() if settings.ANCHOR else None
    checkpoint = checkpoint or make_checkpoint(access)
    if settings.ANCHOR:
        save_checkpoint(access, _anchored(checkpoint))
    return False


@in_org
def save_checkpoint(access: Access, checkpoint: Checkpoint) -> Checkpoint:
    of_archives = Archive.objects.filter(checkpoint_id__isnull=False, revoked_at=None)
    old = Checkpoint.objects.filter(created_at__lt=timezone.now() - KEPT)
    old.exclude(id__in=of_archives.values("checkpoint_id")).delete()
    checkpoint.save()
    return checkpoint


@in_org
def _signed(access: Access, /, only: Q | None = None, **more: str) -> Checkpoint:
    journal = Journal.objects.select_related("key").get()
    chains = TrustChain.objects.filter(only or Q()).values_list("soul", "length", "tip")
    statement = canonical_json(
        {
            "org": str(access.org.id),
            "at": timezone.now().isoformat(),
            "journal": {"length": journal.length, "tip": journal.tip},
            "chains": {str(soul): {"length": length, "tip": tip} for soul, length, tip in chains},
            **more,
        }
    )
    return Checkpoint(
        org=access.org,
        statement=statement,
        public_key=journal.key.public_key,
        signature=sign(statement, seed_of(journal.key)),
    )


def _anchored(checkpoint: Checkpoint) -> Checkpoint:
    checkpoint.anchor = anchors.anchor(checkpoint.statement).model_dump()
    return checkpoint
