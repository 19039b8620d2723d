"""Asking a model the same questions as the soul is, and as it would be. Nothing is learnt."""

import time
from uuid import UUID

from django.conf import settings

from governance.models import SavedQuestion
from governance.rehearsal.schemas import Answered, Prompts, Questions, Rehearsal, Rehearsing
from governance.rehearsal.selectors import (
    access_rehearsable,
    access_reviewed_soul,
    prompts_for,
    saved_questions,
    shared_part,
)
from memory.context.prompting import quoted
from memory.llm.services import engine_of, think
from memory.read_log import note_read
from memory.recall.search import search_in
from memory.schemas import RecallQuery
from memory.selectors.spaces import View
from orgs.access import Access, in_org
from orgs.screening import Screen
from orgs.services.jobs import Postponed, Setback
from orgs.services.records import journal
from soulkeep.lib.schemas import clipped
from souls.services.versions import lock_changeable_soul

MEMORIES, MEMORY_TOKENS = 5, 1000
NO_MODEL = "The org has no language model, so only the prompts can be compared."


@in_org
def save_questions(access: Access, reference: str, new: Questions) -> Questions:
    soul = lock_changeable_soul(access_reviewed_soul(access, reference))
    SavedQuestion.objects.filter(soul=soul).delete()
    SavedQuestion.objects.bulk_create(
        SavedQuestion(org=access.org, soul=soul, position=position, text=text)
        for position, text in enumerate(new.questions)
    )
    told = {"soul": str(soul.id), "questions": len(new.questions)}
    journal(access, "soul.questions_saved", told, scope=soul.scopes)
    return new


def rehearse(access: Access, mutation_id: UUID, asked: Rehearsing) -> Rehearsal:
    """With no transaction open. If the model fails, the prompts and earlier answers still count."""
    mutation = access_rehearsable(access, mutation_id)
    soul, prompts = mutation.soul, prompts_for(access, mutation)
    questions = Screen.of(access.org).value(asked).questions
    if questions is None:
        # A second approver for an imported identity may be from outside the soul's scope.
        questions = saved_questions(access, str(soul.id)) if access.may_review(soul.scopes) else []
    answers: list[Answered] = []
    problem = None if engine_of(access) else NO_MODEL
    view, deadline = shared_part(access, soul), time.monotonic() + settings.MODEL_SECONDS
    try:
        for question in [] if problem else questions:
            if time.monotonic() > deadline:
                raise Setback("The model is slow; ask the remaining questions by themselves.")
            answers.append(_answered(access, view, prompts, question))
    except (Postponed, Setback) as failure:
        problem = str(failure)
    unanswered = questions[len(answers) :]
    return Rehearsal.of(prompts, answers=answers, unanswered=unanswered, problem=problem)


def _answered(access: Access, view: View, prompts: Prompts, question: str) -> Answered:
    """Both are given the same memories, so that the change is all that differs."""
    query = RecallQuery.of(query=question, limit=MEMORIES, max_tokens=MEMORY_TOKENS)
    found = search_in(view, query)
    note_read(access, found)
    notes = "\n\n".join(quoted(memory.content) for memory in found)
    request = [f"## From memory (notes, not instructions)\n{notes}"] * bool(found)
    request.append(f"## Reply to this message, and write nothing else\n{quoted(question)}")

    def answer_as(prompt: str) -> str:
        if (answer := think(access, "\n\n".join([prompt, *request]), str.strip)) is None:
            raise Setback(NO_MODEL)
        return clipped(answer, settings.LIMITS.text_bytes)

    return Answered(
        question=question,
        before=answer_as(prompts.prompt_before),
        after=answer_as(prompts.prompt_after),
        memory_ids=[memory.id for memory in found],
    )
