"""Feedback on answers and memories."""

from rest_framework.response import Response

from memory.feedback.schemas import (
    FeedbackOut,
    FeedbackQuery,
    ListedFeedback,
    NewFeedback,
    Weeks,
    WeeksQuery,
)
from memory.feedback.selectors.feedback import listed, search_feedback
from memory.feedback.selectors.weeks import count_weeks
from memory.feedback.services.feedback import give_feedback
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class SoulFeedback(OrgView):
    @operation("give_feedback", {201: FeedbackOut})
    def post(self, soul: str, body: NewFeedback) -> Response:
        """Rate an answer, by its receipt, or one memory. It replaces their earlier rating of it."""
        return Response(give_feedback(self.access, soul, body), 201)


class FeedbackList(OrgView):
    @operation("list_feedback", {200: Page[ListedFeedback]})
    def get(self, query: FeedbackQuery) -> Response:
        """The caller's own, or for admins all; newest first, and without comments."""
        return self.page(search_feedback(self.access, query), query, listed)


class SoulWeeks(OrgView):
    @operation("count_weeks", {200: Weeks})
    def get(self, soul: str, query: WeeksQuery) -> Response:
        """Whether memory is helping: calls, feedback, facts and tokens, for each week."""
        return Response(count_weeks(self.access, soul, query))
