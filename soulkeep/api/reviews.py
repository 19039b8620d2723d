"""Memories that wait for review."""

from uuid import UUID

from rest_framework.response import Response

from governance.services.reviews import decide_review
from memory.governing_schemas import ReviewOut
from memory.models import Memory
from memory.selectors.oversight import visible_reviews
from orgs.oversight_schemas import ByStatus, Decision
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class ReviewList(OrgView):
    @operation("list_reviews", {200: Page[ReviewOut]})
    def get(self, query: ByStatus) -> Response:
        """Memories offered for review: the caller's own, and those that they may decide."""
        return self.page(visible_reviews(self.access, query.status), query, ReviewOut.of_review)


class ReviewVerdict(OrgView):
    def decide(self, review_id: UUID, verdict: Memory.State, body: Decision) -> Response:
        review = decide_review(self.access, review_id, verdict, body.reason)
        return Response(ReviewOut.of_review(review))


class ReviewApproval(ReviewVerdict):
    @operation("approve_review", {200: ReviewOut})
    def post(self, review_id: UUID, body: Decision) -> Response:
        return self.decide(review_id, Memory.State.ACTIVE, body)


class ReviewRejection(ReviewVerdict):
    @operation("reject_review", {200: ReviewOut})
    def post(self, review_id: UUID, body: Decision) -> Response:
        return self.decide(review_id, Memory.State.REJECTED, body)


class ReviewQuarantine(ReviewVerdict):
    @operation("quarantine_review", {200: ReviewOut})
    def post(self, review_id: UUID, body: Decision) -> Response:
        """Reject it, and mark it as harmful."""
        return self.decide(review_id, Memory.State.QUARANTINED, body)
