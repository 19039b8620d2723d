"""Who may decide a proposal, and when that must be someone other than its proposer."""

from django.db.models import Q

from orgs.access import Access
from orgs.models import ApiKey, JournalEntry, Person, Reviewable, Role
from orgs.models.people import ADMIN_ROLES
from orgs.policy import policy_of
from orgs.scopes import Level
from orgs.selectors.people import IS_MEMBER
from soulkeep.lib.errors import Conflict, Forbidden


def is_own(access: Access, item: Reviewable) -> bool:
    """Whether the caller proposed it, or an agent did for them."""
    is_for_them = access.member is not None and item.person_id == access.member.id
    return is_for_them or item.proposer == access.actor


def require_decidable(access: Access, item: Reviewable, *, may_decide: bool) -> None:
    """`item` is locked, so of two rival decisions the second finds it decided."""
    if not may_decide:
        raise Forbidden("Only an admin, or a reviewer or team lead of its scope, can decide this.")
    if item.status != Reviewable.Status.PENDING:
        raise Conflict(f"This proposal is already {item.status}.")


def require_separate_approver(access: Access, item: Reviewable) -> None:
    if not policy_of(access.org).separate_approver:
        return
    if is_own(access, item):
        raise Forbidden("This org requires that someone other than the proposer approves.")
    own_names = access.member.actors if access.member else [access.actor]
    if _issuer_of(item.proposer) in own_names and needs_second_approver(access):
        raise Forbidden("You issued the key that proposed this, so someone else must approve it.")


def needs_second_approver(access: Access) -> bool:
    """The rule is on, and there is someone else who decides. A lone admin is never locked in."""
    if not policy_of(access.org).separate_approver:
        return False
    reviews = Q(role=Role.REVIEWER, grants__isnull=False)
    leads = Q(grants__level=Level.MANAGE) & ~Q(role=Role.AUDITOR)
    deciders = Person.objects.filter(IS_MEMBER, Q(role__in=ADMIN_ROLES) | reviews | leads)
    return (deciders.exclude(id=access.member.id) if access.member else deciders).exists()


def _issuer_of(proposer: str) -> str | None:
    """Whoever was shown that key, as the journal signed it when they issued or rotated it."""
    kind, _, key_id = proposer.partition(":")
    key = ApiKey.objects.filter(id=key_id).first() if kind == "key" else None
    if key is None:
        return None
    entries = JournalEntry.objects.filter(
        timestamp__gte=key.created_at,
        action__startswith="credential.",
        payload_json__contains=key_id,
    )
    return entries.order_by("timestamp", "seq").values_list("actor", flat=True).first()
