"""Opening an answer's memory, mending what was at fault, and trying its question again."""

from dataclasses import replace
from uuid import UUID

from governance.erasure.forgetting import forget
from governance.explanation_schemas import (
    ExplainedAnswer,
    Grounds,
    Mended,
    PresentContext,
    Question,
    Remedy,
)
from governance.selectors.explanations import (
    OpenCase,
    access_case,
    access_open_case,
    explain,
    explained,
)
from governance.services.memories import change_memory, supersede
from memory.context.models import Call
from memory.context.schemas.context import ContextRequest, Receipt
from memory.context.selectors.calls import receipt_in
from memory.context.services.context import assemble_context
from memory.governing_schemas import Correction, Forgetting, MemoryChange
from memory.learning.language.words import sides_of
from memory.schemas import MemoryOut
from memory.selectors.memories import inspect_memory, inspectable_in
from orgs.access import Access, in_org
from orgs.models import ApiKey, Opening, Person
from orgs.selectors.access import access_of_key, access_of_member, serving
from orgs.services.people import open_person
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, Invalid

DONE = {"correct": "corrected", "retire": "retired", "forget": "erased"}


@in_org
def open_case(access: Access, case_id: UUID, grounds: Grounds) -> ExplainedAnswer:
    """On the record, if it is another's."""
    case = access_case(access, case_id)
    if case.person and case.is_anothers(access):
        open_person(access, case.person.user_id, grounds.reason, is_export=False, about=case.id)
    return explain(access, case_id)


@in_org
def mend(access: Access, case_id: UUID, memory_id: UUID, remedy: Remedy) -> Mended:
    """An opening gives a right to the person's own memory. Any other takes the usual grant."""
    case, view, opening = access_open_case(access, case_id)
    space, soul = inspect_memory(view, memory_id).space, str(case.soul.id)
    mender = view.access if space.owner_id else access
    company = space.company.name if space.company else None
    # The reason is about the person, so it stays with their own memory.
    opening = opening if space.owner_id else None
    match remedy.action:
        case "correct":
            reason = opening.reason if opening else ""
            correction = Correction.of(content=remedy.content, reason=reason, company=company)
            mended = Mended(
                memory=MemoryOut.of_memory(supersede(mender, soul, memory_id, correction))
            )
        case "retire":
            change = MemoryChange.of(state="retired", company=company)
            mended = Mended(
                memory=MemoryOut.of_memory(change_memory(mender, soul, memory_id, change))
            )
        case "forget":
            asked = Forgetting.of(id=memory_id, apply=True, company=company)
            mended = Mended(receipt=forget(mender, soul, asked).receipt)
    if opening:
        told = f"{opening.reason} (and {DONE[remedy.action]} a memory)"
        Opening.objects.create(
            org=access.org, person=case.person, opener=access.member, reason=told
        )
        named = {"person": str(opening.person_id), "about": str(case.id), "action": remedy.action}
        journal(access, "memory.mended", named)
    return mended


@in_org
def present_context(access: Access, case_id: UUID, asked: Question) -> PresentContext:
    """For the question alone, and no audience: a call keeps neither its messages nor that."""
    opened = access_open_case(access, case_id)
    case, view, _ = opened
    question = asked.question.strip() or _question_in(opened)
    if not question:
        raise Invalid.field("question", "The exchange was not observed, so say what was asked.")
    receipt = receipt_in(case.call) if case.call else None
    request = ContextRequest.of(
        messages=[{"role": "user", "content": question}],
        mode=receipt and receipt.mode,
        max_tokens=receipt and _room(receipt),
    )
    reader = _within_reach_of(view.access, case.call) if case.call else view.access
    context = assemble_context(reader, str(case.soul.id), request, is_trial=True).context
    return PresentContext(
        messages=context.messages,
        included=explained(view, context.receipt.included),
        omitted=explained(view, context.receipt.omitted),
    )


def _question_in(opened: OpenCase) -> str:
    call = opened.case.call
    episodes = inspectable_in(opened.view).filter(public_id__in=[call and call.episode_id])
    return next((sides_of(episode.content)[0] for episode in episodes), "")


def _room(receipt: Receipt) -> int | None:
    """The call's budget, less what its other messages took."""
    others = [p for p in receipt.included if p.message is not None and p.kind != "request"]
    return receipt.max_tokens and receipt.max_tokens - sum(part.tokens for part in others)


def _within_reach_of(reader: Access, call: Call) -> Access:
    """Reading only the shared memory that the call's own credential would be served today."""
    if call.key_id:
        keys = ApiKey.objects.select_related("org", "member")
        if (key := keys.filter(id=call.key_id).first()) is None:
            raise Conflict("The key that made this call is gone, so its reach is not known.")
        caller = access_of_key(key)
    elif members := Person.objects.filter(id__in=[call.person_id], account__isnull=False):
        caller = access_of_member(members[0])
    else:
        return reader
    served = serving(caller, reader.person) if reader.person or call.stranger else caller
    role = served.role if reader.is_admin else reader.role
    return replace(reader, shared=reader.shared & served.shared, role=role)
