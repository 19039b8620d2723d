"""The rules that every kind of review shares."""

from collections.abc import Sequence

from django.utils import timezone

from orgs.access import Access
from orgs.models import Reviewable
from orgs.policy import policy_of
from orgs.services import mail
from orgs.services.jobs import enqueue
from soulkeep.lib.errors import Conflict, Forbidden

OUTCOME_JOB = "mail_outcomes"
Status = Reviewable.Status


def proposed_by(access: Access) -> dict[str, object]:
    """The fields of a new `Reviewable`."""
    return {"org": access.org, "proposer": access.actor, "person": access.member or access.person}


def is_own(access: Access, item: Reviewable) -> bool:
    """Whether the caller proposed it, or an agent did for them."""
    is_for_them = access.member is not None and item.person_id == access.member.id
    return is_for_them or item.proposer == access.actor


def require_decidable(
    access: Access, item: Reviewable, scopes: Sequence[str], *, approve: bool
) -> None:
    """`item` is locked, so of two rival decisions the second finds it decided."""
    if not access.may_review(scopes):
        raise Forbidden("Only an admin, or a reviewer or team lead of its scope, can decide this.")
    if item.status != Status.PENDING:
        raise Conflict(f"This proposal is already {item.status}.")
    if approve and is_own(access, item) and scopes and policy_of(access.org).separate_approver:
        raise Forbidden("This org requires that someone other than the proposer approves.")


def settle(access: Access, item: Reviewable, status: Status, reason: str = "") -> None:
    item.status, item.decider, item.decided_at = status, access.actor, timezone.now()
    item.decision_reason = reason
    is_news = item.proposer != access.actor and mail.is_configured()
    item.is_outcome_mailed = not is_news
    item.save()
    if is_news and item.person_id:
        enqueue(access, OUTCOME_JOB, item.person_id)
