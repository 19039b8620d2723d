from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.erasure.forgetting import forget
from governance.services import memories as lifecycle
from memory.governing_schemas import (
    Correction,
    Forgetting,
    Forgotten,
    History,
    NewTrace,
    ReadOut,
    ReadQuery,
    ReviewOut,
    Sharing,
    TraceCorrection,
    TraceOut,
    TraceQuery,
)
from memory.models import Memory
from memory.schemas import MemoryOut
from memory.selectors.oversight import search_reads, traces_in, visible_reviews
from memory.selectors.spaces import open_view
from memory.services import traces
from memory.services.recall import read_history
from orgs.oversight_schemas import ByStatus, Decision
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page

tagged, review_tag = extend_schema(tags=["Memory"]), extend_schema(tags=["Reviews"])


@tagged
class Supersession(OrgView):
    @operation("supersede", {201: MemoryOut})
    def post(self, request: Request, soul: str, memory_id: UUID, body: Correction) -> Response:
        """Correct a memory. The new version keeps its owner, scope, layer and domain."""
        memory = lifecycle.supersede(self.access, soul, memory_id, body)
        return Response(MemoryOut.of_memory(memory), 201)


@tagged
class MemoryHistory(OrgView):
    @operation("get_memory_history", {200: History})
    def get(self, request: Request, soul: str, memory_id: UUID, query: Naming) -> Response:
        """Every version of a memory, whatever its state, given any one of them."""
        return Response(read_history(self.access, soul, memory_id, query.user_id))


@tagged
class MemorySharing(OrgView):
    @operation("share_memory", {202: MemoryOut})
    def post(self, request: Request, soul: str, memory_id: UUID, body: Sharing) -> Response:
        """Offer a copy of one's own memory to a scope, for review."""
        return Response(
            MemoryOut.of_memory(lifecycle.share(self.access, soul, memory_id, body)), 202
        )


@tagged
class Forget(OrgView):
    @operation("forget", {200: Forgotten})
    def post(self, request: Request, soul: str, body: Forgetting) -> Response:
        """Count what would be erased; with `apply`, erase it for good and get a signed receipt."""
        return Response(forget(self.access, soul, body))


@review_tag
class ReviewList(OrgView):
    @operation("list_reviews", {200: Page[ReviewOut]})
    def get(self, request: Request, query: ByStatus) -> Response:
        """Memories offered for review: the caller's own, and those that they may decide."""
        return self.page(visible_reviews(self.access, query.status), query, ReviewOut.of_review)


class ReviewVerdict(OrgView):
    def decide(self, review_id: UUID, verdict: Memory.State, body: Decision) -> Response:
        review = lifecycle.decide_review(self.access, review_id, verdict, body.reason)
        return Response(ReviewOut.of_review(review))


@review_tag
class ReviewApproval(ReviewVerdict):
    @operation("approve_review", {200: ReviewOut})
    def post(self, request: Request, review_id: UUID, body: Decision) -> Response:
        return self.decide(review_id, Memory.State.ACTIVE, body)


@review_tag
class ReviewRejection(ReviewVerdict):
    @operation("reject_review", {200: ReviewOut})
    def post(self, request: Request, review_id: UUID, body: Decision) -> Response:
        return self.decide(review_id, Memory.State.REJECTED, body)


@review_tag
class ReviewQuarantine(ReviewVerdict):
    @operation("quarantine_review", {200: ReviewOut})
    def post(self, request: Request, review_id: UUID, body: Decision) -> Response:
        """Reject it, and mark it as harmful."""
        return self.decide(review_id, Memory.State.QUARANTINED, body)


@extend_schema(tags=["Decisions"])
class TraceList(OrgView):
    @operation("list_decisions", {200: Page[TraceOut]})
    def get(self, request: Request, soul: str, query: TraceQuery) -> Response:
        found = traces_in(open_view(self.access, soul, query.user_id))
        return self.page(found, query, TraceOut.of_trace)

    @operation("record_decision", {201: TraceOut})
    def post(self, request: Request, soul: str, body: NewTrace) -> Response:
        """Record what an agent proposed to do."""
        return Response(TraceOut.of_trace(traces.record_trace(self.access, soul, body)), 201)


@extend_schema(tags=["Decisions"])
class TraceAnswer(OrgView):
    @operation("correct_decision", {200: TraceOut})
    def post(self, request: Request, soul: str, trace_id: UUID, body: TraceCorrection) -> Response:
        """Record a person's answer. The third with the same tags is offered as a memory."""
        return Response(TraceOut.of_trace(traces.correct_trace(self.access, soul, trace_id, body)))


@extend_schema(tags=["Proof"])
class ReadLog(OrgView):
    @operation("list_reads", {200: Page[ReadOut]})
    def get(self, request: Request, query: ReadQuery) -> Response:
        """Who was given which memories, newest first. For admins and auditors."""
        return self.page(search_reads(self.access, query), query, ReadOut.of)


urlpatterns = [
    path("souls/<str:soul>/memories/<uuid:memory_id>/supersede", Supersession.as_view()),
    path("souls/<str:soul>/memories/<uuid:memory_id>/history", MemoryHistory.as_view()),
    path("souls/<str:soul>/memories/<uuid:memory_id>/share", MemorySharing.as_view()),
    path("souls/<str:soul>/forget", Forget.as_view()),
    path("souls/<str:soul>/decisions", TraceList.as_view()),
    path("souls/<str:soul>/decisions/<uuid:trace_id>/correct", TraceAnswer.as_view()),
    path("reviews", ReviewList.as_view()),
    path("reviews/<uuid:review_id>/approve", ReviewApproval.as_view()),
    path("reviews/<uuid:review_id>/reject", ReviewRejection.as_view()),
    path("reviews/<uuid:review_id>/quarantine", ReviewQuarantine.as_view()),
    path("reads", ReadLog.as_view()),
]
