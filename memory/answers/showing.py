"""Putting each episode together with its answer, for a reader who may have that."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, JSONField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import JSONObject

from memory.models import UNANSWERED, Memory
from memory.selectors.spaces import View, find_in
from orgs.encryption.fields import encrypted_fields
from orgs.encryption.queries import Selected

_ENCRYPTED = {field.name: field for field in encrypted_fields(Memory)}


class _Answer(JSONField):
    """Its encrypted parts come as JSON has bytes: in hexadecimal, after two characters."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        parts = super().from_db_value(value, expression, connection)
        for name in _ENCRYPTED.keys() & (parts or ()):
            parts[name] = _ENCRYPTED[name].from_db_value(bytes.fromhex(parts[name][2:]), None, None)
        return parts


def with_answers(memories: QuerySet[Memory], view: View) -> QuerySet[Memory]:
    """Sets each one's `answer`, in the same statement."""
    # An exchange that waits, or that has ended, is looked at together with what shares its state.
    alike = Q(state=F("exchange__state")) | Q(
        state__in=Memory.ENDED, exchange__state__in=Memory.ENDED
    )
    shown = view.searchable | (alike & ~Q(exchange__state=Memory.State.ACTIVE) & view.needs_met)
    answers = Memory.objects.filter(shown, exchange=OuterRef("id"))
    parts = JSONObject(
        **{name: Selected(name) if name in _ENCRYPTED else name for name in Memory.ANSWER_FIELDS}
    )
    answer = Subquery(answers.values(parts=parts)[:1], output_field=_Answer())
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
