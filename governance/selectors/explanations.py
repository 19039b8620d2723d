"""What lay behind an answer: its call, the memories in its context, and what was thought of it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from governance.explanation_schemas import ExplainedAnswer, ExplainedPart
from memory.context.models import Call, Feedback
from memory.context.schemas.calls import CallOut
from memory.context.schemas.context import ContextItem
from memory.context.selectors.calls import receipt_in, visible_calls
from memory.feedback.comments import comment_in
from memory.feedback.selectors.feedback import described, visible_feedback
from memory.models import Memory
from memory.read_log import note_ids_read
from memory.schemas import MemoryOut
from memory.selectors.memories import inspectable_in
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.models import Opening, Person
from soulkeep.lib.errors import Forbidden, NotFound
from souls.models import Soul

OPEN_FOR = timedelta(hours=1)


class Unopened(Forbidden):
    pass


class Case(NamedTuple):
    """An answer that is in question: a call, feedback, or both."""

    id: UUID
    soul: Soul
    person: Person | None
    call: Call | None
    feedback: Feedback | None

    def is_anothers(self, access: Access) -> bool:
        return self.person is not None and self.person != access.member


class OpenCase(NamedTuple):
    case: Case
    # As the person served, with the caller's own reach.
    view: View
    opening: Opening | None


@in_org
def access_case(access: Access, case_id: UUID) -> Case:
    """By the id of a call or of feedback: any for an admin, and their own for a member."""
    access.require_content()
    if access.key and not access.member:
        raise Forbidden("This is for people; a service key reads its receipts at `calls/{id}`.")
    given = visible_feedback(access).filter(Q(id=case_id) | Q(receipt_id=case_id))
    feedback = given.first()
    call_id = feedback.receipt_id if feedback else case_id
    if call := visible_calls(access).filter(id__in=[call_id]).first():
        return Case(call.id, call.soul, call.person, call, feedback)
    if feedback is None:
        raise NotFound("No such call or feedback.")
    return Case(feedback.id, feedback.soul, feedback.person, None, feedback)


@in_org
def access_open_case(access: Access, case_id: UUID) -> OpenCase:
    """Another's needs this admin's own opening of this case, within the hour."""
    case, opening = access_case(access, case_id), None
    if case.is_anothers(access):
        opening = (
            Opening.objects.filter(
                person=case.person,
                opener=access.member,
                about=case.id,
                created_at__gt=timezone.now() - OPEN_FOR,
            )
            .order_by("created_at")
            .last()
        )
        if opening is None:
            raise Unopened("This is a person's own memory; open it first, with a `reason`.")
    reader = replace(access, person=case.person, is_opened=opening is not None)
    return OpenCase(case, open_view(reader, str(case.soul.id), None), opening)


@in_org
def explain(access: Access, case_id: UUID) -> ExplainedAnswer:
    case, view, opening = access_open_case(access, case_id)
    call, feedback = case.call, case.feedback and described(case.feedback)
    receipt = receipt_in(call) if call else None
    included = explained(view, receipt.included) if receipt else []
    if feedback and feedback.memory_id:
        included = explained(
            view, [ContextItem(kind="rated", memory_id=feedback.memory_id, tokens=0)]
        )
    exchanges = _exchange(view, call.episode_id) if call and call.episode_id else []
    lessons = _shown(view, Q(public_id__in=[feedback.lesson_id])) if feedback else []
    return ExplainedAnswer(
        id=case.id,
        soul_id=case.soul.id,
        user_id=case.person.user_id if case.person else None,
        open_until=opening.created_at + OPEN_FOR if opening else None,
        call=CallOut.of(call) if call else None,
        # A stranger's is their own, and there is nobody yet to tell of an opening.
        conversation=call.conversation if call and not call.stranger else "",
        exchange=MemoryOut.of_memory(exchanges[0]) if exchanges else None,
        feedback=feedback,
        comment=comment_in(lessons[0].content) if lessons else None,
        included=included,
        omitted=explained(view, receipt.omitted) if receipt else [],
    )


def explained(view: View, parts: Sequence[ContextItem]) -> list[ExplainedPart]:
    """Each with its memory as it now stands."""
    ids = [each for part in parts for each in (part.memory_id, part.answer_id)]
    found: dict[UUID | None, Memory] = {m.public_id: m for m in _shown(view, Q(public_id__in=ids))}
    lines = [m.line for m in found.values() if m.state == Memory.State.SUPERSEDED]
    latest = {m.line: m for m in _shown(view, Q(line__in=lines, state=Memory.State.ACTIVE))}

    def explain_part(part: ContextItem) -> ExplainedPart:
        memory = found.get(part.answer_id) or found.get(part.memory_id)
        newer = latest.get(memory.line) if memory else None
        return ExplainedPart(
            **part.model_dump(exclude={"answer_id"}),
            memory=MemoryOut.of_memory(memory) if memory else None,
            successor=MemoryOut.of_memory(newer) if newer and newer != memory else None,
        )

    return list(map(explain_part, parts))


def _exchange(view: View, episode_id: UUID) -> list[Memory]:
    """An answer that is out of date is no longer shown in its episode, so it comes first."""
    answers = _shown(view, Q(exchange__public_id=episode_id))
    return answers or _shown(view, Q(public_id=episode_id))


def _shown(view: View, which: Q) -> list[Memory]:
    memories = list(inspectable_in(view).filter(which))
    note_ids_read(view.access, [memory.public_id for memory in memories])
    return memories
