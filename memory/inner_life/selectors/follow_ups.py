"""A person's inbox, and their settings for follow-ups."""

from contextlib import suppress
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.inner_life import pacing
from memory.inner_life.models import FollowUp, Outreach
from memory.inner_life.schemas.people import FollowUpOut, OutreachOut
from memory.models import Memory
from memory.selectors.spaces import View, open_own_view, open_view
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of, serving
from soulkeep.lib.errors import Forbidden, Invalid, NotFound
from souls.models import Soul
from souls.selectors.souls import working_souls

NOBODY = "Name the person whose follow-ups are meant."


def hours_of(access: Access, outreach: Outreach) -> pacing.WorkingHours:
    zone = ZoneInfo(outreach.time_zone) if outreach.time_zone else access.org.zone
    return pacing.WorkingHours(zone, outreach.from_hour, outreach.until_hour)


def described_outreach(access: Access, outreach: Outreach) -> OutreachOut:
    return OutreachOut.of(
        outreach,
        enabled=outreach.is_enabled,
        time_zone=str(hours_of(access, outreach).zone),
        engagement=round(outreach.engagement, 2),
        back_off=pacing.back_off(outreach.unanswered),
        weights=dict.fromkeys(FollowUp.Kind.values, 1.0) | outreach.weights,
    )


@in_org
def describe_outreach(access: Access, reference: str, user_id: str | None) -> OutreachOut:
    view = open_view(access, reference, user_id)
    if not (user_id or view.access.person):
        raise Invalid.field("user_id", NOBODY)
    stored = Outreach.objects.filter(soul=view.one_soul, person=view.access.person).first()
    return described_outreach(access, stored or Outreach())


def offers_to(access: Access) -> list[tuple[Soul, OutreachOut]]:
    """The souls that would follow up with the caller, each with the caller's choice."""
    chosen = {held.soul_id: held for held in Outreach.objects.filter(person=access.person)}
    souls = working_souls(access).filter(features__contains=[Soul.Feature.FOLLOW_UPS])
    return [(soul, described_outreach(access, chosen.get(soul.id, Outreach()))) for soul in souls]


def follow_ups_in(view: View) -> QuerySet[FollowUp]:
    """Newest first. One is withheld whenever a memory that it quotes is."""

    def is_shown(side: str) -> Q:
        return Q(Exists(Memory.objects.filter(view.once_true, id=OuterRef(side))))

    found = FollowUp.objects.filter(
        is_shown("anchor"), Q(other=None) | is_shown("other"), space__in=view.spaces
    )
    related = found.select_related("space__soul", "space__owner", "anchor", "other")
    return related.order_by("-created_at", "-id")


@in_org
def inbox_of(access: Access, user_id: str | None) -> QuerySet[FollowUp]:
    access = on_behalf_of(access, user_id)
    access.require_content()
    if access.person is None:
        if user_id is None:
            raise Invalid.field("user_id", NOBODY)
        return FollowUp.objects.none().order_by("id")
    return follow_ups_in(open_own_view(access))


@in_org
def access_follow_up(access: Access, follow_up_id: UUID, user_id: str | None) -> FollowUp:
    """A webhook names only its id, so a key that may serve its person need not know who that is."""
    access.require_content()
    access = on_behalf_of(access, user_id)
    found = FollowUp.objects.filter(id=follow_up_id).select_related("space__owner").first()
    if found and user_id is None:
        with suppress(Forbidden):
            access = serving(access, found.space.owner)
    if access.person and (seen := follow_ups_in(open_own_view(access)).filter(id=follow_up_id)):
        return seen[0]
    raise NotFound("No such follow-up.")


def described(follow_up: FollowUp) -> FollowUpOut:
    space = follow_up.space
    return FollowUpOut.of(
        follow_up,
        soul_id=space.soul_id,
        soul_name=space.soul.name,
        user_id=space.owner and space.owner.user_id,
        memory_ids=[memory.public_id for memory in (follow_up.anchor, follow_up.other) if memory],
        rating=follow_up.rating or None,
    )
