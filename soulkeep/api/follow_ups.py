"""What a soul raises by itself with people who opt in."""

from uuid import UUID

from rest_framework.response import Response

from memory.inner_life.schemas.heartbeat import ReaderPage
from memory.inner_life.schemas.people import Feedback, FollowUpOut, OutreachChange, OutreachOut
from memory.inner_life.selectors.follow_ups import (
    access_follow_up,
    describe_outreach,
    described,
    inbox_of,
)
from memory.inner_life.services.follow_ups import change_outreach, note_shown, rate
from memory.read_log import note_ids_read
from orgs.schemas import Naming
from orgs.selectors.access import on_behalf_of
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class FollowUpSettings(OrgView):
    @operation("get_follow_up_settings", {200: OutreachOut})
    def get(self, soul: str, query: Naming) -> Response:
        return Response(describe_outreach(self.access, soul, query.user_id))

    @operation("change_follow_up_settings", {200: OutreachOut})
    def patch(self, soul: str, body: OutreachChange) -> Response:
        """Opt a person in or out, and set their working hours."""
        return Response(change_outreach(self.access, soul, body))


class Inbox(OrgView):
    @operation("list_follow_ups", {200: Page[FollowUpOut]})
    def get(self, query: ReaderPage) -> Response:
        """One person's, from every soul, newest first."""
        page = self.page(inbox_of(self.access, query.user_id), query, described)
        quoted = [found for follow_up in page.data["results"] for found in follow_up.memory_ids]
        note_ids_read(on_behalf_of(self.access, query.user_id), quoted)
        return page


class FollowUpDetail(OrgView):
    @operation("get_follow_up", {200: FollowUpOut})
    def get(self, follow_up_id: UUID, query: Naming) -> Response:
        """The one that a `follow_up.raised` event names, for a key that may serve its person."""
        follow_up = access_follow_up(self.access, follow_up_id, query.user_id)
        note_shown(self.access, [follow_up])
        return Response(described(follow_up))


class FollowUpFeedback(OrgView):
    @operation("rate_follow_up", {200: FollowUpOut})
    def post(self, follow_up_id: UUID, body: Feedback) -> Response:
        """Have the soul send this person more, or fewer, of its kind."""
        follow_up = rate(self.access, follow_up_id, body)
        note_shown(self.access, [follow_up])
        return Response(described(follow_up))
