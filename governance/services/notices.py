"""Mail about reviews. It holds counts and a link, never what was proposed."""

from collections import Counter
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.urls import reverse

from governance.selectors.reviews import count_to_decide
from memory.models import Review
from orgs.access import Access, in_org
from orgs.models import Grant, Person, Reviewable, Role
from orgs.models.people import ADMIN_ROLES
from orgs.scopes import Level
from orgs.selectors.access import access_of_member
from orgs.selectors.people import IS_MEMBER
from orgs.services import mail
from orgs.services.jobs import enqueue
from orgs.tenancy import org_transaction
from souls.models import Mutation

DIGESTS_JOB, DIGEST_JOB = "plan_digests", "mail_digest"
PENDING = Reviewable.Status.PENDING


@in_org
def plan_digests(access: Access, org_id: UUID) -> bool:
    leads = Grant.objects.filter(level=Level.MANAGE).values("person")
    deciders = Q(role__in=[*ADMIN_ROLES, Role.REVIEWER]) | Q(id__in=leads)
    for person in Person.objects.filter(IS_MEMBER, deciders):
        enqueue(access, DIGEST_JOB, person.id)
    return False


def mail_digest(access: Access, person_id: UUID) -> bool:
    with org_transaction(access.org.id):
        member = _member(person_id)
        waiting = count_to_decide(access_of_member(member)) if member else 0
    if member and waiting:
        _send(member, "digest", waiting=waiting)
    return False


def mail_outcomes(access: Access, person_id: UUID) -> bool:
    """One mail for all that has been decided since the last."""
    untold = Q(person=person_id, is_outcome_mailed=False) & ~Q(status=PENDING)
    with org_transaction(access.org.id):
        member = _member(person_id)
        items = [*Mutation.objects.filter(untold), *Review.objects.filter(untold)]
    if member and items:
        _send(member, "outcomes", outcomes=sorted(Counter(item.status for item in items).items()))
    with org_transaction(access.org.id):
        for model in (Mutation, Review):
            model.objects.filter(id__in=[item.id for item in items]).update(is_outcome_mailed=True)
    return False


def _member(person_id: UUID) -> Person | None:
    return Person.objects.filter(IS_MEMBER, id=person_id).select_related("account", "org").first()


def _send(member: Person, template: str, **context: object) -> None:
    url = settings.PUBLIC_URL + reverse("admin:reviews")
    if member.account:
        mail.send(member.account.email, template, org=member.org, url=url, **context)
