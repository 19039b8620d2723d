"""The heartbeat, and what it tends."""

from functools import partial
from uuid import UUID

from rest_framework.response import Response

from governance.services.editing import change_features
from memory.agency.schemas.outside import NewWorldCheck, WorldCheckOut
from memory.agency.services import world
from memory.inner_life.schemas.heartbeat import (
    BeatOut,
    BeatStarted,
    ContradictionOut,
    FeatureChange,
    Features,
    GrowthOut,
    IdeaOut,
    Interests,
    ReaderPage,
    Settlement,
)
from memory.inner_life.schemas.people import Activity, ActivityQuery
from memory.inner_life.selectors import contradictions, timeline
from memory.inner_life.selectors.activity import recent_activity
from memory.inner_life.selectors.themes import list_interests, themes_in
from memory.inner_life.services.heartbeat import request_heartbeat
from memory.inner_life.services.shadow import settle
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class SoulFeatures(OrgView):
    @operation("get_features", {200: Features})
    def get(self, soul: str) -> Response:
        return Response(timeline.features_of(self.access, soul))

    @operation("change_features", {200: Features})
    def patch(self, soul: str, body: FeatureChange) -> Response:
        """Opt a soul in to, or out of, what it does by itself. For admins."""
        return Response(change_features(self.access, soul, body))


class Heartbeats(OrgView):
    @operation("list_heartbeats", {200: Page[BeatOut]})
    def get(self, soul: str, query: ReaderPage) -> Response:
        """The timeline, newest first. It counts only work in spaces that the reader may see."""
        view = open_view(self.access, soul, query.user_id)
        return self.page(timeline.beats_in(view), query, partial(timeline.described, view))

    @operation("start_heartbeat", {202: BeatStarted})
    def post(self, soul: str) -> Response:
        """Run every check now, due or not. For admins."""
        return Response(request_heartbeat(self.access, soul), 202)


class Growth(OrgView):
    @operation("list_growth_reports", {200: Page[GrowthOut]})
    def get(self, soul: str, query: PageQuery) -> Response:
        """The weekly comparisons, newest first. For those who review the soul."""
        return self.page(timeline.growth_reports(self.access, soul), query, GrowthOut.of)


class Garden(OrgView):
    @operation("list_ideas", {200: Page[IdeaOut]})
    def get(self, soul: str, query: ReaderPage) -> Response:
        """Topics that dreams have found. One that three have found becomes a proposal."""
        return self.page(themes_in(open_view(self.access, soul, query.user_id)), query, IdeaOut.of)


class InterestList(OrgView):
    @operation("list_interests", {200: Interests})
    def get(self, soul: str, query: Naming) -> Response:
        return Response(list_interests(self.access, soul, query.user_id))


class Contradictions(OrgView):
    @operation("list_contradictions", {200: Page[ContradictionOut]})
    def get(self, soul: str, query: ReaderPage) -> Response:
        """Those that are still open, newest first."""
        view = open_view(self.access, soul, query.user_id)
        page = self.page(
            contradictions.open_in(view), query, partial(contradictions.described, view)
        )
        note_ids_read(view.access, [i for found in page.data["results"] for i in found.memory_ids])
        return page


class Settling(OrgView):
    @operation("settle_contradiction", {200: ContradictionOut})
    def post(self, soul: str, contradiction_id: UUID, body: Settlement) -> Response:
        """For the owner of its space; or, if that is shared, whoever reviews there."""
        return Response(settle(self.access, soul, contradiction_id, body))


class ActivityFeed(OrgView):
    @operation("list_activity", {200: Activity})
    def get(self, soul: str, query: ActivityQuery) -> Response:
        """The latest events, newest first. `…/activity/stream` sends them as server-sent events."""
        return Response(Activity(results=recent_activity(self.access, soul, query)))


class WorldCheckDetail(OrgView):
    @operation("get_world_check", {200: WorldCheckOut})
    def get(self, soul: str) -> Response:
        return Response(WorldCheckOut.of_check(world.world_check_of(self.access, soul)))

    @operation("set_world_check", {200: WorldCheckOut})
    def put(self, soul: str, body: NewWorldCheck) -> Response:
        """Have it look for news of its shared interests, now and daily, for review."""
        return Response(WorldCheckOut.of_check(world.set_world_check(self.access, soul, body)))

    @operation("stop_world_check", {204: None})
    def delete(self, soul: str) -> Response:
        world.stop_world_check(self.access, soul)
        return Response(status=204)
