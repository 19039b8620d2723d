"""The rules that every kind of review shares."""

from django.utils import timezone

from orgs.access import Access
from orgs.models import Reviewable
from orgs.screening import Screen
from orgs.services import mail
from orgs.services.jobs import enqueue

OUTCOME_JOB = "mail_outcomes"
Status = Reviewable.Status


def proposed_by(access: Access) -> dict[str, object]:
    """The fields of a new `Reviewable`."""
    return {"org": access.org, "proposer": access.actor, "person": access.member or access.person}


def settle(access: Access, item: Reviewable, status: Status, reason: str = "") -> None:
    item.status, item.decider, item.decided_at = status, access.actor, timezone.now()
    item.decision_reason = reason and Screen.of(access.org).value(reason, "reason")
    is_news = item.proposer != access.actor and mail.is_configured()
    item.is_outcome_mailed = not is_news
    item.save()
    if is_news and item.person_id:
        enqueue(access, OUTCOME_JOB, item.person_id)
