"""Tools for what a soul does by itself: its seed, its heartbeat, and what that tends."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from governance.continuity.schemas import Pins
from governance.continuity.selectors import run_gate
from governance.services.editing import change_features
from memory.inner_life.schemas import people
from memory.inner_life.schemas.heartbeat import FeatureChange, GrowthOut, IdeaOut, Settlement
from memory.inner_life.selectors import contradictions, follow_ups, timeline
from memory.inner_life.selectors.activity import recent_activity
from memory.inner_life.selectors.card import describe_card
from memory.inner_life.selectors.themes import list_interests, themes_in
from memory.inner_life.services.follow_ups import change_outreach, note_shown, rate
from memory.inner_life.services.heartbeat import request_heartbeat
from memory.inner_life.services.replies import check_reply
from memory.inner_life.services.seed import read_seed
from memory.inner_life.services.shadow import settle
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from orgs.access import Access
from orgs.selectors.access import on_behalf_of
from orgs.tenancy import org_transaction
from soulkeep.lib.pages import PageQuery, Row, page_of
from soulkeep.lib.schemas import Output
from soulkeep.mcp.tools.base import Answer, ForPerson, OfSoul, Tools, given

tools = Tools()


class Listing(PageQuery, OfSoul):
    pass


class ReaderListing(PageQuery, ForPerson):
    pass


class SetFeatures(FeatureChange, OfSoul):
    pass


class Settle(Settlement, OfSoul):
    contradiction_id: UUID


class Activity(people.ActivityQuery, OfSoul):
    pass


class SetFollowUps(people.OutreachChange, OfSoul):
    pass


class RateFollowUp(people.Feedback, OfSoul):
    follow_up_id: UUID


class CheckReply(people.Reply, OfSoul):
    pass


@tools.of_soul("reads")
def soul_seed(access: Access, soul: str, asked: ForPerson) -> Answer:
    """The soul in about 4 KB: who it is, what it knows and where it stands with this person."""
    return read_seed(access, soul, asked.user_id)


@tools.of_soul("reads")
def soul_card(access: Access, soul: str, asked: ForPerson) -> Answer:
    """A card of the soul to share. It has nothing of any one person on it."""
    return describe_card(access, soul, asked.user_id)


@tools.of_soul("reads")
def soul_features(access: Access, soul: str, asked: OfSoul) -> Answer:
    """Whether the soul's heartbeat, follow-ups and reply checks are on."""
    return timeline.features_of(access, soul)


@tools.of_soul("replaces")
def soul_set_features(access: Access, soul: str, asked: SetFeatures) -> Answer:
    """Turn the soul's heartbeat, follow-ups or reply checks on or off. For admins."""
    return change_features(access, soul, FeatureChange.parse(given(asked)))


@tools.of_soul("writes")
def soul_heartbeat(access: Access, soul: str, asked: OfSoul) -> Answer:
    """Run every check of the heartbeat now, due or not. For admins."""
    return request_heartbeat(access, soul)


@tools.of_soul("reads")
def soul_heartbeats(access: Access, soul: str, asked: ReaderListing) -> Answer:
    """What the soul's heartbeats checked and found, newest first."""
    view = open_view(access, soul, asked.user_id)
    return _page(access, timeline.beats_in(view), asked, partial(timeline.described, view))


@tools.of_soul("reads")
def soul_growth(access: Access, soul: str, asked: Listing) -> Answer:
    """Weekly reports on whether the soul grew or drifted. For those who review it."""
    return _page(access, timeline.growth_reports(access, soul), asked, GrowthOut.of)


@tools.of_soul("reads")
def soul_garden(access: Access, soul: str, asked: ReaderListing) -> Answer:
    """Ideas that the soul's dreams have found, and how far each has grown."""
    return _page(access, themes_in(open_view(access, soul, asked.user_id)), asked, IdeaOut.of)


@tools.of_soul("reads")
def soul_interests(access: Access, soul: str, asked: ForPerson) -> Answer:
    """The topics that keep coming up, and those that have gone quiet."""
    return list_interests(access, soul, asked.user_id)


@tools.of_soul("reads")
def soul_contradictions(access: Access, soul: str, asked: ReaderListing) -> Answer:
    """Memories that disagree with each other or with an axiom, and are not yet settled."""
    view = open_view(access, soul, asked.user_id)
    page = _page(
        access, contradictions.open_in(view), asked, partial(contradictions.described, view)
    )
    note_ids_read(view.access, [i for found in page["results"] for i in found.memory_ids])
    return page


@tools.of_soul("replaces")
def soul_settle(access: Access, soul: str, asked: Settle) -> Answer:
    """Settle one of soul_contradictions: keep both memories, or keep one and retire the other."""
    settlement = Settlement.parse(given(asked, "contradiction_id"))
    return settle(access, soul, asked.contradiction_id, settlement)


@tools.of_soul("reads")
def soul_activity(access: Access, soul: str, asked: Activity) -> Answer:
    """What the soul has lately done, newest first, in none of anyone's own words."""
    return {"results": recent_activity(access, soul, asked)}


@tools.of_soul("reads")
def soul_follow_ups(access: Access, soul: str, asked: ReaderListing) -> Answer:
    """What the soul has raised with this person by itself, and their settings for that."""
    inbox = follow_ups.inbox_of(access, asked.user_id).filter(space__soul=UUID(soul))
    page = _page(access, inbox, asked, follow_ups.described)
    quoted = [memory_id for found in page["results"] for memory_id in found.memory_ids]
    note_ids_read(on_behalf_of(access, asked.user_id), quoted)
    return page | {"settings": follow_ups.describe_outreach(access, soul, asked.user_id)}


@tools.of_soul("replaces")
def soul_set_follow_ups(access: Access, soul: str, asked: SetFollowUps) -> Answer:
    """Opt this person in to or out of follow-ups, or set their hours. Only when they ask."""
    return change_outreach(access, soul, people.OutreachChange.parse(given(asked)))


@tools.of_soul("writes")
def soul_rate_follow_up(access: Access, soul: str, asked: RateFollowUp) -> Answer:
    """Have the soul send this person more, or fewer, follow-ups of this one's kind."""
    rating = people.Feedback.parse(given(asked, "follow_up_id"))
    follow_up = rate(access, asked.follow_up_id, rating)
    note_shown(access, [follow_up])
    return follow_ups.described(follow_up)


@tools.of_soul("writes")
def soul_check_reply(access: Access, soul: str, asked: CheckReply) -> Answer:
    """Before you send a reply: check its claims about the past against memory."""
    return check_reply(access, soul, people.Reply.parse(given(asked)))


@tools.of_soul("reads")
def soul_run_gate(access: Access, soul: str, asked: OfSoul) -> Answer:
    """Hold the soul, as it is now, to the baseline of its continuity gate."""
    return run_gate(access, soul, Pins.of())


def _page(
    access: Access, rows: QuerySet[Row], query: PageQuery, shape: Callable[[Row], Output]
) -> dict[str, Any]:
    with org_transaction(access.org.id):
        page, cursor = page_of(rows, query)
    return {"results": [shape(row) for row in page], "next": cursor}
