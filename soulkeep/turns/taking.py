"""The start of a turn in a chat."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from memory.agency.models import Task
from memory.agency.parties import Party
from memory.agency.schemas.tasks import NewTask
from memory.agency.sealing import sealed
from memory.agency.selectors.tools import usable_by
from memory.agency.services.tasks import draft_task, start_task
from memory.context.messages import Message, text_of
from orgs.screening import Screen
from orgs.tenancy import org_transaction
from soulkeep.gateway.routing import NoModel
from soulkeep.lib.schemas import clipped
from soulkeep.turns.passages import answer_with_passages
from soulkeep.turns.planning import begin_thinking, note_thought
from soulkeep.turns.thinking import think
from souls.selectors.souls import access_soul


class Turn(NamedTuple):
    # None if the model wants tools, and the turn goes on as this task.
    text: str | None
    # None if there is no model.
    call_id: UUID | None = None
    task: Task | None = None
    # What the reply drew on, and the memory of the exchange.
    memory_ids: Sequence[UUID] = ()
    episode_id: UUID | None = None


def take_turn(
    party: Party,
    soul: str,
    messages: list[Message],
    conversation: str | None = None,
    reply_to: UUID | None = None,
    quoting: Sequence[UUID] = (),
) -> Turn:
    """With no transaction open. It answers the last message; the rest are `quoting` memories."""
    access = party.access
    grants = usable_by(party, access_soul(access, soul).id)
    try:
        thought = think(party, soul, messages, grants, conversation)
    except NoModel:
        text, quoted, episode_id = answer_with_passages(party, soul, messages[-1], conversation)
        return Turn(text, memory_ids=quoted, episode_id=episode_id)
    if not thought.calls:
        return Turn(thought.text, thought.receipt_id, None, thought.memory_ids, thought.episode_id)
    said = clipped(text_of(messages[-1]), settings.LIMITS.text_bytes // 2).strip() or "(A file)"
    new = NewTask.of(goal=Screen.lenient(access.org).value(said), user_id=party.user_id)
    with org_transaction(access.org.id):
        task = draft_task(access, soul, new, room=party.room, reply_to=reply_to)
        task.conversation, task.sealed_messages = conversation or "", sealed(messages)
        task.status, task.memory_ids = Task.Status.RUNNING, list(quoting)
        start_task(access, task)
        note_thought(task, begin_thinking(task, []), thought, grants)
    return Turn(None, thought.receipt_id, task)
