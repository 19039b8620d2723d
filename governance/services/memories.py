"""A memory after it is written: corrected, shared, reviewed, pinned, retired or quarantined."""

from copy import copy
from uuid import UUID, uuid4

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.governing_schemas import Correction, MemoryChange, Sharing
from memory.models import EPISODIC, Memory, Review, Source, Space, Trace
from memory.selectors.memories import inspect_memory
from memory.selectors.oversight import access_review
from memory.selectors.spaces import View, open_view
from memory.services.sources import left_unsupported
from memory.services.spaces import lock_spaces, reviewed_space
from memory.write import fingerprint_of, store, writable_soul
from orgs.access import Access, in_org
from orgs.policy import policy_of
from orgs.scopes import node_of
from orgs.selectors.scopes import visible_scopes
from orgs.services.orgs import lock_org
from orgs.services.people import PAUSED
from orgs.services.records import journal
from orgs.services.reviews import Status, require_decidable, settle
from soulkeep.lib.crypto import new_salt
from soulkeep.lib.errors import Conflict, Forbidden, NotFound
from souls.services.chain import sign_on_chain

State = Memory.State
# These may say more than the owner, who is shown the text, means to share.
_NOT_SHARED = (
    "line",
    "replaces",
    "correction_reason",
    "is_pinned",
    "metadata",
    "conversation",
    "emotion",
    "valence",
    "arousal",
)


@in_org
def supersede(access: Access, reference: str, memory_id: UUID, correction: Correction) -> Memory:
    """Append a corrected version. Where writes are reviewed, the old one stands until then."""
    soul, view = writable_soul(access, reference), open_view(access, reference, correction.user_id)
    old, policy = _active(view, memory_id), policy_of(access.org)
    _require_writer(view, old.space)
    if old.document_id:
        raise Conflict("This is a passage of a document; upload the corrected document instead.")
    about = old.space.owner or old.subject
    if about and about.is_paused and about != access.member:
        raise Conflict(PAUSED)
    old.line = old.line or old.public_id
    old.save(update_fields=["line"])
    given = correction.model_dump(include={"importance", "emotion", "layer"}, exclude_none=True)
    reason = policy.screened(correction.reason, "reason")
    content = policy.screened(correction.content, "content")
    new = _successor(old, content=content, correction_reason=reason, replaces=old, **given)
    if not policy.reviews(old.space.scopes):
        end_memory(view.access, old, State.SUPERSEDED)
    store(view.access, soul, [new], kind=Review.Kind.CORRECTION, old_id=str(old.public_id))
    return new


@in_org
def share(access: Access, reference: str, memory_id: UUID, sharing: Sharing) -> Memory:
    """Offer a copy of one's own memory to a scope. It is served only if a reviewer approves."""
    lock_org(access)  # As erasure does, which must find every copy.
    soul, view = writable_soul(access, reference), open_view(access, reference, sharing.user_id)
    source = _active(view, memory_id)
    if not source.space.owner_id or not (access.member or access.is_operator):
        raise Forbidden("Only a personal memory can be shared, and only by its owner.")
    if source.sensitivity != Memory.Sensitivity.NORMAL:
        raise Forbidden(f"A {source.sensitivity} memory cannot be shared.")
    node = node_of(sharing.scope)
    if not (
        access.shared.reads(sharing.scope) and visible_scopes(access).filter(name=node).exists()
    ):
        raise NotFound.field("scope", f"No such scope: {sharing.scope}.")
    space = reviewed_space(soul, sharing.scope)
    standing = [State.PENDING_REVIEW, State.ACTIVE]
    if Memory.objects.filter(origin=source, space=space, state__in=standing).exists():
        raise Conflict("It has already been shared there, or offered.")
    shared = _successor(
        source,
        space=space,
        subject=source.space.owner,
        origin=source,
        state=State.PENDING_REVIEW,
        visibility=Memory.Visibility.PUBLIC,
        occurred_at=source.occurred_at,
        **{field: getattr(Memory(), field) for field in _NOT_SHARED},
    )
    reason = policy_of(access.org).screened(sharing.reason, "reason")
    store(view.access, soul, [shared], kind=Review.Kind.SHARE, reason=reason)
    return shared


@in_org
def change_memory(access: Access, reference: str, memory_id: UUID, change: MemoryChange) -> Memory:
    soul, view = writable_soul(access, reference), open_view(access, reference, change.user_id)
    memory = _active(view, memory_id)
    changes = change.model_dump(exclude={"user_id"}, exclude_none=True)
    if changes == {"state": State.RETIRED} and not view.governs(memory.space):
        _require_writer(view, memory.space)
    elif not view.governs(memory.space):
        raise Forbidden("Only an admin, or a reviewer or team lead of its scope, can do that.")
    if change.sensitivity:
        _set_sensitivity(memory, change.sensitivity)
    if change.pinned is not None:
        memory.is_pinned = change.pinned
    memory.save(update_fields=["sensitivity", "fingerprint", "is_pinned"])
    if change.state:
        end_memory(access, memory, State(change.state))
    if changes:
        sign_on_chain(access, soul, "memory.change", {"id": str(memory_id), **changes})
    return memory


@in_org
def decide_review(access: Access, review_id: UUID, verdict: str, reason: str) -> Review:
    """`verdict` is the state that the memory is to have: active, rejected or quarantined."""
    lock_spaces([access_review(access, review_id).memory.space])
    review = access_review(access, review_id)  # Again, now that no rival can change it.
    memory, approve = review.memory, verdict == State.ACTIVE
    require_decidable(access, review, memory.space.scopes, approve=approve)
    reason = policy_of(access.org).screened(reason, "reason")
    settle(access, review, Status.APPROVED if approve else Status.REJECTED, reason)
    if review.kind == Review.Kind.CORE:
        signed = _promote(access, memory, verdict)
    else:
        signed = _admit(access, memory, verdict)

    soul, scopes = memory.space.soul, memory.space.scopes
    named: dict[str, object] = {"review": str(review.id), "id": str(memory.public_id)}
    sign_on_chain(access, soul, "memory.review", named | signed)
    decided = journal(
        access, f"review.{review.status}", {**named, "soul": str(soul.id)}, scope=scopes
    )
    if approve and review.kind == Review.Kind.PATTERN:
        traces = [str(trace.id) for trace in Trace.objects.filter(offered_as=memory)]
        journal(
            access, "decision.graduated", {**named, "traces": traces}, scope=scopes, cause=decided
        )
    return review


def _admit(access: Access, memory: Memory, verdict: str) -> dict[str, object]:
    memory.state = verdict
    if verdict == State.ACTIVE:
        memory.recorded_at = timezone.now()  # Only from now is it known, for `as_of`.
    memory.save(update_fields=["state", "recorded_at"])
    if verdict == State.ACTIVE and memory.replaces:
        end_memory(access, memory.replaces, State.SUPERSEDED)
    return {"state": verdict}


def _promote(access: Access, memory: Memory, verdict: str) -> dict[str, object]:
    """Rejecting a promotion leaves the memory as it is."""
    if verdict != State.REJECTED and memory.state != State.ACTIVE:
        raise Conflict("That memory is no longer served; reject the proposal.")
    if verdict == State.ACTIVE:
        memory.is_pinned, memory.is_archived = True, False
        memory.save(update_fields=["is_pinned", "is_archived"])
    elif verdict == State.QUARANTINED:
        end_memory(access, memory, State.QUARANTINED)
    return {"state": memory.state, "pinned": memory.is_pinned}


def _active(view: View, memory_id: UUID) -> Memory:
    """Under its space's lock, so that of two rival changes the second sees the first."""
    lock_spaces([inspect_memory(view, memory_id).space])
    memory = inspect_memory(view, memory_id)
    if memory.state != State.ACTIVE:
        raise Conflict(
            f"The memory is {memory.state.replace('_', ' ')}; only an active one changes."
        )
    return memory


def _require_writer(view: View, space: Space) -> None:
    if not view.writes(space):
        raise Forbidden("This needs a write grant that covers the memory's scopes.")


def _successor(source: Memory, **changes: object) -> Memory:
    memory, now = copy(source), timezone.now()
    memory.pk, memory.public_id, memory.salt, memory.recorded_at = None, uuid4(), new_salt(), now
    memory.sources, memory.overtaken_by, memory.is_archived = [], None, False
    if memory.layer != EPISODIC:  # An episode, however it is told, happened when it did.
        memory.occurred_at = now
    for field, value in changes.items():
        setattr(memory, field, value)
    memory.fingerprint = fingerprint_of(memory)
    return memory


def end_memory(access: Access, memory: Memory, state: Memory.State) -> None:
    """What was drawn from it alone is no longer served either, or offered for review."""
    memory.state, memory.ended_at = state, timezone.now()
    memory.save(update_fields=["state", "ended_at"])
    overtake_corrections(access, [memory.id])
    ended = Source.objects.filter(memory__in=_made_from(memory)).exclude(source__state=State.ACTIVE)
    unsupported = left_unsupported([memory.id], set(ended.values_list("source", flat=True)))
    _withdraw(access, Q(memory__in=unsupported, memory__state=State.PENDING_REVIEW))
    for drawn in Memory.objects.filter(id__in=unsupported, state=State.ACTIVE):
        end_memory(
            access, drawn, State.QUARANTINED if state == State.QUARANTINED else State.RETIRED
        )


def _made_from(memory: Memory) -> QuerySet[Memory]:
    return Memory.objects.filter(id__in=Source.objects.filter(source=memory).values("memory"))


def overtake_corrections(access: Access, memory_ids: list[int]) -> None:
    """Corrections that still wait were written against memories that are no longer current."""
    _withdraw(access, Q(memory__replaces__in=memory_ids))


def _withdraw(access: Access, reviews: Q) -> None:
    for review in Review.objects.filter(reviews, status=Status.PENDING).order_by("person"):
        settle(access, review, Status.STALE)
        Memory.objects.filter(id=review.memory_id).update(state=State.REJECTED)


def _set_sensitivity(memory: Memory, sensitivity: Memory.Sensitivity) -> None:
    """A copy is never less sensitive than its source; and what was drawn from it follows it up."""
    order = Memory.Sensitivity.values
    lower = order[: order.index(sensitivity)]
    if memory.origin and memory.origin.sensitivity not in {*lower, sensitivity}:
        raise Conflict("Its owner has marked the original as more sensitive than that.")
    memory.sensitivity = sensitivity
    memory.fingerprint = fingerprint_of(memory)
    drawn = list(_made_from(memory).values_list("id", flat=True))
    for following in (Q(origin__in=[memory.id, *drawn]), Q(id__in=drawn)):
        less = Memory.objects.filter(following, sensitivity__in=lower)
        less.update(sensitivity=sensitivity, fingerprint=None)
