"""Putting each episode together with its answer, for a reader who may have that."""

from collections.abc import Sequence

from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import JSONObject

from memory.models import UNANSWERED, Memory
from memory.selectors.spaces import View, find_in


def with_answers(memories: QuerySet[Memory], view: View) -> QuerySet[Memory]:
    """Sets each one's `answer`, in the same statement."""
    # An exchange that waits, or that has ended, is looked at together with what shares its state.
    alike = Q(state=F("exchange__state")) | Q(
        state__in=Memory.ENDED, exchange__state__in=Memory.ENDED
    )
    shown = view.searchable | (alike & ~Q(exchange__state=Memory.State.ACTIVE) & view.needs_met)
    answers = Memory.objects.filter(shown, exchange=OuterRef("id"))
    parts = JSONObject(**{name: name for name in Memory.ANSWER_FIELDS})
    found = Subquery(answers.values(parts=parts)[:1])
    answer = Case(When(content__endswith=UNANSWERED, then=found))
    return memories.annotate(answer=answer)  # type: ignore[no-redef]


def attach_answers(memories: Sequence[Memory], view: View) -> None:
    """The same for served memories that have been read. It asks only if one may have an answer."""
    episodes = {memory.id: memory for memory in memories if memory.content.endswith(UNANSWERED)}
    if episodes:
        for answer in find_in(view.spaces, view.searchable & Q(exchange__in=episodes)):
            parts = {name: getattr(answer, name) for name in Memory.ANSWER_FIELDS}
            episodes[answer.exchange_id or 0].answer = parts


def text_of(memory: Memory) -> str:
    return str(memory.answer["content"]) if memory.answer else memory.content
