"""Deciding a memory that waits for review."""

from uuid import UUID

from governance.approvers import require_decidable, require_separate_approver
from governance.erasure.erasure import Erasure
from governance.services.documents import adopt_edition
from memory.answers.moving import carrying_answers
from memory.lifecycle import Changing
from memory.models import Memory, Review, Trace
from memory.selectors.oversight import access_review, passages_under
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.services.reviews import Status, settle
from soulkeep.lib.errors import Conflict

State = Memory.State


@in_org
def decide_review(access: Access, review_id: UUID, verdict: State, reason: str) -> Review:
    """`verdict` is the state that the memory is to have: active, rejected or quarantined."""
    review = access_review(access, review_id)
    memory = review.memory
    if memory.document_id and review.is_of_edition and verdict == State.ACTIVE:
        earlier = Memory.objects.filter(
            document=memory.document_id, occurred_at__lt=memory.occurred_at
        )
        lock_org(access)
        edition = Memory.objects.filter(document=memory.document_id, occurred_at=memory.occurred_at)
        texts = {passage.content for passage in edition}
        with carrying_answers(access, memory.space.soul, earlier, texts) as successors:
            successors += edition
            erasure = Erasure(
                access, memories=earlier.values_list("id", flat=True), spaces=[memory.space]
            )
            # Under the lock, and before any erasing: a rival may just have approved this edition.
            may_decide = access.may_review(memory.space.scopes)
            require_decidable(access, access_review(access, review_id), may_decide=may_decide)
            with erasure.carried_out():
                review = _decide(access, review_id, verdict, reason)
                adopt_edition(memory)
        return review
    lock_against_erasure(access, memory.space.soul_id, memory.subject)
    lock_spaces([memory.space])
    return _decide(access, review_id, verdict, reason)


def _decide(access: Access, review_id: UUID, verdict: State, reason: str) -> Review:
    review = access_review(access, review_id)  # Again, now that no rival can change it.
    memory, approve = review.memory, verdict == State.ACTIVE
    soul, scopes = memory.space.soul, memory.space.scopes
    require_decidable(access, review, may_decide=access.may_review(scopes))
    if approve and scopes:
        require_separate_approver(access, review)
    rest = list(passages_under(review).exclude(id=review.id)) if review.is_of_edition else []
    settle(access, review, Status.APPROVED if approve else Status.REJECTED, reason)
    outcome = {name: getattr(review, name) for name in ("status", "decider", "decided_at")}
    Review.objects.filter(id__in=[r.id for r in rest]).update(is_outcome_mailed=True, **outcome)
    for each in rest:
        each.memory.space = memory.space
    named: dict[str, object] = {"review": str(review.id), "id": str(memory.public_id)}
    with Changing(access, soul, "memory.review", **named) as changing:
        if review.kind == Review.Kind.CORE:
            _decide_promotion(changing, memory, verdict)
        else:
            changing.decide([memory, *(each.memory for each in rest)], verdict)
        changing.signed["state"] = memory.state
    decided = journal(
        access, f"review.{review.status}", {**named, "soul": str(soul.id)}, scope=scopes
    )
    if approve and review.kind == Review.Kind.PATTERN:
        traces = [str(trace.id) for trace in Trace.objects.filter(offered_as=memory)]
        journal(
            access, "decision.graduated", {**named, "traces": traces}, scope=scopes, cause=decided
        )
    return review


def _decide_promotion(changing: Changing, memory: Memory, verdict: State) -> None:
    """Rejecting one leaves the memory as it is."""
    if verdict != State.REJECTED and memory.state != State.ACTIVE:
        raise Conflict("That memory is no longer served; reject the proposal.")
    if verdict == State.ACTIVE:
        changing.pin(memory, True)
    elif verdict == State.QUARANTINED:
        changing.end([memory], State.QUARANTINED)
