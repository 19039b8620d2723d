"""Giving feedback. It moves the memories that were used, and its comment becomes a lesson."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memory.context.models import Call, Feedback, Vote
from memory.context.selectors.calls import access_receipt, memories_used, user_served
from memory.feedback.comments import as_lesson, wishes_in
from memory.feedback.schemas import FeedbackOut, NewFeedback
from memory.feedback.selectors.feedback import described
from memory.feedback.services.merit import lock_merits, weigh_votes
from memory.feedback.services.proposals import PROPOSE_JOB
from memory.learning.language.words import sides_of
from memory.models import DEFAULT_DOMAIN, PROCEDURAL, Memory, Space
from memory.schemas import NewMemory
from memory.selectors.spaces import View, open_view
from memory.services.spaces import place
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.services.jobs import enqueue
from soulkeep.lib.errors import Invalid, NotFound
from soulkeep.lib.prepared import insert
from souls.models import Soul
from souls.selectors.souls import writable_soul

# A rating of an answer says less about each memory in it than a rating of that memory does.
OF_AN_ANSWER = 0.5
LESSON_IMPORTANCE = 7


@in_org
def give_feedback(access: Access, reference: str, new: NewFeedback) -> FeedbackOut:
    """A later rating of the same thing, by the same person, takes the earlier one's place."""
    soul, comment = writable_soul(access, reference), new.comment.strip()
    user_id = new.user_id or (user_served(access, new.receipt) if new.receipt else None)
    call = access_receipt(access, reference, new.receipt, user_id) if new.receipt else None
    space = _own_space(access, soul, user_id)
    if comment and space is None:
        raise Invalid.field("user_id", "A comment is kept as its writer's own, so name them.")
    view = open_view(access, reference, user_id, company=new.company)
    rated = _readable(view, memories_used(call) if call else [new.memory_id])
    if not (call or rated):
        raise NotFound.field("memory_id", "No such memory.")

    feedback = _kept(view.access, soul, new.rating, call, rated)
    if call and call.stranger:
        Call.objects.filter(id=call.id).update(person=feedback.person, stranger="")
    with Writing(view.access, soul, "feedback.given", feedback=str(feedback.id)) as writing:
        earlier = feedback.lesson
        if earlier and earlier.state == Memory.State.ACTIVE and _is_outdated(earlier, new):
            writing.changing.end([earlier], Memory.State.RETIRED)
            feedback.lesson = None
        if comment and space:
            evidence = _readable(view, [call.episode_id]) if call else rated
            own = [memory for memory in evidence if memory.space_id == space.id]
            feedback.lesson = _lesson(writing, space, feedback, comment, own)
        feedback.save()
        if new.rating == Feedback.Thumb.DOWN and wishes_in(comment):
            enqueue(access, PROPOSE_JOB, soul.id)
    return described(feedback)


def _own_space(access: Access, soul: Soul, user_id: str | None) -> Space | None:
    """Locked, and refused as any write about the person would be. None for nobody."""
    if user_id is None and access.person is None:
        lock_against_erasure(access, soul.id)
        return None
    [placement] = place(access, soul, [NewMemory.of(content="-", user_id=user_id)])
    return placement.space


def _readable(view: View, public_ids: Sequence[UUID | None]) -> list[Memory]:
    wanted = Q(space__in=view.spaces, public_id__in=list(filter(None, public_ids)))
    return list(Memory.objects.filter(view.servable & wanted))


def _kept(
    access: Access, soul: Soul, rating: str, call: Call | None, rated: list[Memory]
) -> Feedback:
    """The feedback, with its votes counted."""
    target = {"receipt_id": call.id} if call else {"memory": rated[0]}
    giver = {"person": access.person} if access.person else {"person": None, "actor": access.actor}
    before = Vote.objects.filter(feedback__in=Feedback.objects.filter(**target, **giver))
    locked = lock_merits({*(m.id for m in rated), *before.values_list("memory", flat=True)})
    if not (call or locked):  # It has just been erased.
        raise NotFound.field("memory_id", "No such memory.")
    latest = {
        "actor": access.actor,
        "rating": rating,
        "used_memory": not call or bool(memories_used(call)),
        "created_at": timezone.now(),
    }
    feedback, _ = Feedback.objects.update_or_create(
        latest, org=access.org, soul=soul, **target, **giver
    )
    before.delete()
    vote = {
        "org": access.org,
        "feedback": feedback,
        "actor": access.actor,
        "voter": f"person:{access.person.id}" if access.person else access.actor,
        "weight": (1 if rating == Feedback.Thumb.UP else -1) * (OF_AN_ANSWER if call else 1),
    }
    insert([Vote(memory=memory, **vote) for memory in rated if memory.id in locked])
    weigh_votes(locked)
    return feedback


def _is_outdated(lesson: Memory, new: NewFeedback) -> bool:
    return bool(new.comment.strip()) or lesson.metadata.get("rating") != new.rating


def _lesson(
    writing: Writing, space: Space, feedback: Feedback, comment: str, evidence: list[Memory]
) -> Memory:
    """It quotes only what is in the same space, and so nothing that a revoked grant could close."""
    question = sides_of(evidence[0].content)[0] if evidence and feedback.receipt_id else ""
    now = timezone.now()
    lesson = Memory(
        org_id=space.org_id,
        space=space,
        content=as_lesson(feedback.rating == Feedback.Thumb.UP, question, comment),
        layer=PROCEDURAL,
        domain=DEFAULT_DOMAIN,
        sensitivity=evidence[0].sensitivity if evidence else Memory.Sensitivity.NORMAL,
        importance=LESSON_IMPORTANCE,
        confidence=1,
        occurred_at=now,
        recorded_at=now,
        # Not what was rated, which a key that serves the person may have no right to know of.
        metadata={"rating": str(feedback.rating), "feedback": str(feedback.id)},
    )
    if evidence:
        return writing.derive(lesson, needed=evidence)
    writing.add([lesson], Origin.PERSON)
    return lesson
