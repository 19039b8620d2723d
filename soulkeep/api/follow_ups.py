from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from memory.inner_life.schemas.heartbeat import ReaderPage
from memory.inner_life.schemas.people import (
    Activity,
    ActivityQuery,
    CheckedReply,
    Feedback,
    FollowUpOut,
    OutreachChange,
    OutreachOut,
    Reply,
)
from memory.inner_life.selectors.activity import recent_activity
from memory.inner_life.selectors.follow_ups import (
    access_follow_up,
    describe_outreach,
    described,
    inbox_of,
)
from memory.inner_life.services.follow_ups import change_outreach, note_shown, rate
from memory.inner_life.services.replies import check_reply
from memory.services.reads import note_ids_read
from orgs.schemas import Naming
from orgs.selectors.access import on_behalf_of
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page

tagged = extend_schema(tags=["Follow-ups"])


@tagged
class FollowUpSettings(OrgView):
    @operation("get_follow_up_settings", {200: OutreachOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        return Response(describe_outreach(self.access, soul, query.user_id))

    @operation("change_follow_up_settings", {200: OutreachOut})
    def patch(self, request: Request, soul: str, body: OutreachChange) -> Response:
        """Opt a person in or out, and set their working hours."""
        return Response(change_outreach(self.access, soul, body))


@tagged
class Inbox(OrgView):
    @operation("list_follow_ups", {200: Page[FollowUpOut]})
    def get(self, request: Request, query: ReaderPage) -> Response:
        """One person's, from every soul, newest first."""
        page = self.page(inbox_of(self.access, query.user_id), query, described)
        quoted = [found for follow_up in page.data["results"] for found in follow_up.memory_ids]
        note_ids_read(on_behalf_of(self.access, query.user_id), quoted)
        return page


@tagged
class FollowUpDetail(OrgView):
    @operation("get_follow_up", {200: FollowUpOut})
    def get(self, request: Request, follow_up_id: UUID, query: Naming) -> Response:
        """The one that a `follow_up.raised` event names, for a key that may serve its person."""
        follow_up = access_follow_up(self.access, follow_up_id, query.user_id)
        note_shown(self.access, [follow_up])
        return Response(described(follow_up))


@tagged
class FollowUpFeedback(OrgView):
    @operation("rate_follow_up", {200: FollowUpOut})
    def post(self, request: Request, follow_up_id: UUID, body: Feedback) -> Response:
        """Have the soul send this person more, or fewer, of its kind."""
        follow_up = rate(self.access, follow_up_id, body)
        note_shown(self.access, [follow_up])
        return Response(described(follow_up))


@extend_schema(tags=["Reply checks"])
class ReplyChecks(OrgView):
    @operation("check_reply", {200: CheckedReply}, repeatable=True)
    def post(self, request: Request, soul: str, body: Reply) -> Response:
        """Judge its claims about the past by what this reader may recall, and score hollowness."""
        return Response(check_reply(self.access, soul, body))


@extend_schema(tags=["Heartbeat"])
class ActivityFeed(OrgView):
    @operation("list_activity", {200: Activity})
    def get(self, request: Request, soul: str, query: ActivityQuery) -> Response:
        """The latest events, newest first. `…/activity/stream` sends them as server-sent events."""
        return Response(Activity(results=recent_activity(self.access, soul, query)))


urlpatterns = [
    path("souls/<str:soul>/follow-ups", FollowUpSettings.as_view()),
    path("follow-ups", Inbox.as_view()),
    path("follow-ups/<uuid:follow_up_id>", FollowUpDetail.as_view()),
    path("follow-ups/<uuid:follow_up_id>/feedback", FollowUpFeedback.as_view()),
    path("souls/<str:soul>/check-reply", ReplyChecks.as_view()),
    path("souls/<str:soul>/activity", ActivityFeed.as_view()),
]
