from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.governing_schemas import ReadQuery
from memory.models import Memory, Read, Review, Space, Trace
from memory.selectors.spaces import View
from orgs.access import Access, in_org
from orgs.selectors.people import access_person
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import visible_souls


def visible_reviews(access: Access, status: str | None = None) -> QuerySet[Review]:
    """Those that the caller asked for, and those that they may decide. Newest first."""
    access.require_content()
    shared = Q(memory__space__owner=None)
    decidable = Q(memory__space__covered_by__overlap=access.review_grants)
    if not access.is_admin:
        decidable &= Q(memory__visibility=Memory.Visibility.PUBLIC)
    own = Q(person=access.member) if access.member else Q(proposer=access.actor)
    seen = shared & (decidable | own)
    if access.person:
        seen |= Q(memory__space__owner=access.person)
    reviews = Review.objects.filter(seen, memory__space__soul__in=visible_souls(access))
    related = ["memory__space__soul", "memory__space__owner", "memory__subject", "memory__replaces"]
    reviews = reviews.select_related(*related, "person").order_by("-created_at", "-id")
    return reviews.filter(status=status) if status else reviews


@in_org
def access_review(access: Access, review_id: UUID) -> Review:
    review = visible_reviews(access).filter(id=review_id).first()
    if review is None:
        raise NotFound("No such review.")
    return review


def traces_in(view: View) -> QuerySet[Trace]:
    traces = Trace.objects.filter(space__in=view.spaces).select_related("space")
    return traces.order_by("-created_at", "-id")


def access_trace(view: View, trace_id: UUID) -> Trace:
    with org_transaction(view.access.org.id):
        trace = traces_in(view).filter(id=trace_id).first()
    if trace is None:
        raise NotFound("No such decision.")
    return trace


@in_org
def search_reads(access: Access, query: ReadQuery) -> QuerySet[Read]:
    access.require_auditor("read the read log")
    reads = Read.objects.order_by("-created_at", "-id")
    if query.user_id:
        reads = reads.filter(person=access_person(access, query.user_id))
    return reads.filter(memory_ids__contains=[query.memory_id]) if query.memory_id else reads


@in_org
def readable_evidence(access: Access, memory_ids: Collection[UUID]) -> dict[UUID, str]:
    """A proposal may cite personal memory, which its reviewer is not thereby shown."""
    spaces = Space.objects.filter(
        id__in=Memory.objects.filter(public_id__in=memory_ids).values("space")
    )
    readable = Q(owner=None) & access.shared.readable()
    if access.person:
        readable |= Q(owner=access.person)
    view = View(access, list(spaces.filter(readable)), is_bonded=False)
    cited = Memory.objects.filter(view.inspectable, public_id__in=memory_ids)
    return dict(cited.values_list("public_id", "content"))
