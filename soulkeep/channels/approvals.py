"""Tasks in a chat: asking for an approval, taking the answer, and reporting the outcome."""

import re
from contextlib import suppress
from uuid import UUID

from django.db.models import QuerySet

from memory.agency.models import Step, Task
from memory.agency.schemas.tasks import StepOut, TaskDecision
from memory.agency.selectors.tasks import visible_tasks
from memory.agency.services.tasks import decide
from memory.channels.messages import Button, Outgoing
from memory.channels.models import Arrival, Reply
from memory.channels.services.outbox import CHAT_JOB, add_reply
from memory.context.models import Call
from orgs.access import Access, in_org
from orgs.services.jobs import enqueue_now
from orgs.tenancy import org_transaction
from soulkeep.channels.adapters import adapter_class
from soulkeep.channels.adapters.base import ServiceError
from soulkeep.channels.markup import as_block, as_words
from soulkeep.channels.occasions import Occasion
from soulkeep.channels.remembering import note_memories, tasks_given
from soulkeep.lib.errors import NotFound

NOT_YOURS = "Only the person who asked can decide that."
NOTHING_WAITS = "Nothing of yours waits for approval here."
_BUTTON = re.compile(r"(approve|deny) ([0-9a-f]{32} [0-9]{1,6})")
_BACKTICK = r"\u0060"
_WHY = {
    "private_memory": "I have read memory that is not public, and this would send something out. ",
    "may_repeat": "An earlier call to this tool was cut short, and may have taken effect. ",
}


@in_org
def report_task(access: Access, task_id: UUID) -> bool:
    """Safe to run twice: a chat has one reply on each topic."""
    task = Task.objects.filter(id=task_id).first()
    origins = Arrival.objects.select_related("chat__channel", "sender__alias")
    if not (task and (origin := origins.filter(id=task.reply_to or task.id).first())):
        return False
    drawn = {"memory_ids": task.memory_ids}
    if task.finished_at:
        call = Call.objects.filter(id=task.receipt_id or task.id).first()
        if call and call.episode_id:
            note_memories(origin, [call.episode_id], words_id=call.episode_id)
        ending = {"topic": task.id.hex, "call_id": task.receipt_id}
        add_reply(access, origin, Outgoing(_outcome_of(task)), **ending, **drawn)
    elif step := task.steps.filter(status=Step.Status.WAITING).first():
        topic, mark = (
            f"{task.id.hex} {step.number}",
            adapter_class(origin.chat.channel.kind).command_mark,
        )
        buttons = [Button("Approve", f"approve {topic}"), Button("Deny", f"deny {topic}")]
        request = Outgoing(_request_for(step, mark), buttons)
        add_reply(access, origin, request, kind=Reply.Kind.APPROVAL, topic=topic, **drawn)
    enqueue_now(access, CHAT_JOB, origin.chat_id)
    return False


def _outcome_of(task: Task) -> str:
    if task.status == Task.Status.DONE:
        return task.result or "That is done."
    if task.status == Task.Status.CANCELLED:
        return "That task is cancelled."
    return f"I could not finish that. {as_words(task.error)}"


def _request_for(step: Step, mark: str) -> str:
    arguments, why = StepOut.of_step(step).written_arguments, _WHY.get(step.asks_because, "")
    return (
        f"{why}May I call **{as_words(step.tool_name)}** with this?\n\n"
        # As an escape, a backtick cannot end the block early in any service.
        f"{as_block(arguments.replace('`', _BACKTICK))}\n\n"
        f"Whoever asked can answer `{mark}approve` or `{mark}deny`."
    )


def press(occasion: Occasion) -> str | None:
    with suppress(ServiceError):  # It only stops the button's spinner.
        occasion.adapter.acknowledge(occasion.content.press_id)
    if not (pressed := _BUTTON.fullmatch(occasion.content.text)):
        return None
    return _decide(occasion, pressed[2], approve=pressed[1] == "approve")


def requests_open(occasion: Occasion) -> list[str]:
    """The topics of those that the sender has been shown, and that their message could mean."""
    with org_transaction(occasion.arrival.org_id):
        shown = Reply.objects.filter(
            chat=occasion.chat, kind=Reply.Kind.APPROVAL, done_at__lte=occasion.arrival.created_at
        )
        if quoted := occasion.content.quoted_id:
            shown = shown.filter(message_ids__contains=[quoted])
        steps = Step.objects.filter(task__in=tasks_here(occasion), status=Step.Status.WAITING)
        topics = [f"{task.hex} {number}" for task, number in steps.values_list("task", "number")]
        return [str(reply.topic) for reply in shown.filter(topic__in=topics)]


def has_just_asked(occasion: Occasion) -> bool:
    """A bare "yes" is to the last thing that was said to them, unless it quotes another."""
    if not (topics := requests_open(occasion)):
        return False
    arrival = occasion.arrival
    with org_transaction(arrival.org_id):
        told = Reply.objects.filter(
            chat=occasion.chat, sender=arrival.sender, done_at__lte=arrival.created_at
        )
        latest = told.order_by("done_at", "created_at").values_list("topic", flat=True).last()
    return bool(occasion.content.quoted_id) or latest in topics


def answer_in_words(occasion: Occasion, *, approve: bool) -> str | None:
    match requests_open(occasion):
        case []:
            return NOTHING_WAITS
        case [topic]:
            return _decide(occasion, topic, approve=approve)
    return "Several things wait for you. Use the buttons, or reply to the one that you mean."


def tasks_here(occasion: Occasion) -> QuerySet[Task]:
    """The sender's own, that are open."""
    tasks = visible_tasks(occasion.access, occasion.user_id)
    return tasks.filter(id__in=tasks_given(occasion), finished_at=None)


def _decide(occasion: Occasion, topic: str, *, approve: bool) -> str | None:
    """If it is taken, the task's next report is the answer."""
    task_id, step = topic.split()
    decision = TaskDecision.of(step=int(step), approve=approve, user_id=occasion.user_id)
    try:
        decide(occasion.access, UUID(task_id), decision)
    except NotFound:
        return NOT_YOURS
    return None
