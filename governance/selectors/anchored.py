"""Verifying, with a checkpoint's anchor too. That may ask a gateway, so no transaction is open."""

from uuid import UUID

from django.db.models import Q

from governance import anchors
from governance.models import Checkpoint
from governance.schemas import CheckpointOut, OrgVerdict, SignedCheckpoint
from governance.selectors import verification
from orgs.access import Access, in_org
from orgs.schemas import AnchorVerdict, FailureOut
from soulkeep.lib.errors import Refusal
from souls.schemas import Verification
from souls.selectors.souls import access_soul

BAD_ANCHOR = "the checkpoint's anchor is of something else, or from a service that is not trusted"


def verify_soul(
    access: Access, reference: str, given: SignedCheckpoint | None = None
) -> Verification:
    """With no checkpoint, against the newest anchored one that has the soul."""
    checkpoint = given or _newest_anchored(access, access_soul(access, reference).id)
    result = verification.verify_soul(access, reference, checkpoint)
    result.anchor = _verdict(checkpoint, is_given=bool(given))
    if result.anchor and result.anchor.status == "invalid" and result.valid:
        result.valid, result.first_failure = False, FailureOut(seq=0, reason=BAD_ANCHOR)
    return result


def verify_org(access: Access, given: SignedCheckpoint | None = None) -> OrgVerdict:
    """With no checkpoint, against the newest anchored one."""
    checkpoint = given or _newest_anchored(access)
    result = verification.verify_org(access, checkpoint)
    result.anchor = _verdict(checkpoint, is_given=bool(given))
    if result.anchor and result.anchor.status == "invalid":
        result.valid = False
        result.discrepancies.append(f"{BAD_ANCHOR.capitalize()}.")
    return result


@in_org
def _newest_anchored(access: Access, soul_id: UUID | None = None) -> SignedCheckpoint | None:
    naming = Q(statement__contains=str(soul_id)) if soul_id else Q()
    found = Checkpoint.objects.filter(naming, anchor__isnull=False).order_by("created_at").last()
    if found is None:
        return None
    # Not parsed, as a large org's statement is over the limit for a request's text.
    stored = CheckpointOut.of(found)
    return SignedCheckpoint.model_construct(**dict(stored))


def _verdict(checkpoint: SignedCheckpoint | None, *, is_given: bool) -> AnchorVerdict | None:
    """An anchor that was asked about must be checked. Another must not stop the rest."""
    if not (checkpoint and checkpoint.anchor):
        return None
    verdict = AnchorVerdict(service=checkpoint.anchor.service, status="invalid")
    try:
        verdict.anchored_at = anchors.anchored_at(checkpoint.anchor, checkpoint.statement)
        verdict.status = "confirmed" if verdict.anchored_at else "pending"
    except anchors.BadAnchor:
        pass
    except Refusal as refusal:
        if is_given:
            raise
        verdict.status, verdict.detail = "unchecked", refusal.detail
    return verdict
