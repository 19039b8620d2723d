"""Learning from exchanges, and what was learnt."""

from rest_framework.response import Response

from governance.services.upkeep import clean_up, repair
from memory.context.selectors.prompt import system_prompt
from memory.dreaming.schemas.upkeep import Cleaned, Cleanup, Health, Repair, Repaired
from memory.dreaming.selectors.health import check_health
from memory.learning.schemas.graph import Graph, GraphQuery, PathQuery
from memory.learning.schemas.learning import (
    Evaluated,
    EventOut,
    EventQuery,
    Exchange,
    Learned,
    Observed,
    Prompt,
    SelfModel,
    Sides,
    Skills,
)
from memory.learning.selectors import graph, growth
from memory.learning.services.evaluating import Judgement, judge, keep_evaluation, keep_lesson
from memory.media.messages import MessageFiles
from memory.observe import keep_exchange, read_exchange_files
from memory.selectors.spaces import open_view
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class Observation(OrgView):
    @operation("observe", {200: Observed}, before=read_exchange_files)
    def post(self, soul: str, body: Exchange, prepared: MessageFiles) -> Response:
        """Learn from one exchange: an episode, facts, names, mood, bond and skills."""
        return Response(keep_exchange(self.access, soul, body, prepared))


class Evaluation(OrgView):
    @operation("evaluate", {200: Evaluated}, before=judge)
    def post(self, soul: str, body: Sides, prepared: Judgement) -> Response:
        """Have the org's language model judge a reply, by the rubric of `domain`."""
        return Response(keep_evaluation(self.access, soul, body, prepared))


class Learning(OrgView):
    @operation("learn", {200: Learned}, before=judge)
    def post(self, soul: str, body: Sides, prepared: Judgement) -> Response:
        """Evaluate a reply, and keep a lesson if it was very good or very poor."""
        return Response(keep_lesson(self.access, soul, body, prepared))


class SystemPrompt(OrgView):
    @operation("get_prompt", {200: Prompt})
    def get(self, soul: str, query: Naming) -> Response:
        """The soul's system prompt, for talking to this person."""
        return Response(Prompt(prompt=system_prompt(self.access, soul, query.user_id)))


class SkillList(OrgView):
    @operation("list_skills", {200: Skills})
    def get(self, soul: str, query: Naming) -> Response:
        return Response(growth.list_skills(self.access, soul, query.user_id))


class SelfModelDetail(OrgView):
    @operation("get_self_model", {200: SelfModel})
    def get(self, soul: str, query: Naming) -> Response:
        return Response(growth.describe_self(self.access, soul, query.user_id))


class EventList(OrgView):
    @operation("list_events", {200: Page[EventOut]})
    def get(self, soul: str, query: EventQuery) -> Response:
        """Runs of episodes on one theme, latest first. Reflection finds them."""
        view = open_view(self.access, soul, query.user_id)
        return self.page(growth.events_in(view), query, EventOut.of)


class Neighbours(OrgView):
    @operation("get_graph", {200: Graph})
    def get(self, soul: str, query: GraphQuery) -> Response:
        """An entity's neighbours; or with no entity, an overview."""
        return Response(graph.neighbours(self.access, soul, query))


class ShortestPath(OrgView):
    @operation("find_path", {200: Graph})
    def get(self, soul: str, query: PathQuery) -> Response:
        """The shortest path between two entities, of up to six edges, with its nodes in order."""
        return Response(graph.shortest_path(self.access, soul, query))


class HealthCheck(OrgView):
    @operation("check_health", {200: Health})
    def get(self, soul: str, query: Naming) -> Response:
        return Response(check_health(self.access, soul, query.user_id))


class Cleaning(OrgView):
    @operation("clean_up", {200: Cleaned})
    def post(self, soul: str, body: Cleanup) -> Response:
        """Erase repeats, stale evaluation notes and orphan names. Previews, unless `apply`."""
        return Response(clean_up(self.access, soul, body))


class Repairing(OrgView):
    @operation("repair", {200: Repaired})
    def post(self, soul: str, body: Repair) -> Response:
        return Response(repair(self.access, soul, body))
