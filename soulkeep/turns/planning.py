"""Writing down what the model wants done, and reading it back as messages. The task is locked."""

import json
import re
from collections.abc import Mapping, Sequence

from django.conf import settings
from pydantic_core import from_json

from memory.agency.models import Step, Task, ToolGrant
from memory.agency.sealing import opened, sealed
from memory.context.messages import Message
from soulkeep.gateway.protocols.replies import ToolCall
from soulkeep.gateway.protocols.shapes import function
from soulkeep.turns.thinking import Thought

ABOUT_TASKS = (
    "This is a task, and the person is not here to answer questions. Do it with the tools that you "
    "have, and end with a short report of what you found or did, and of what you could not."
)
NO_SUCH_TOOL = "That tool is not available."
_WITHOUT_A_RESULT: dict[str, str] = {
    Step.Status.DENIED: "The person declined this call. Do not try it again.",
    Step.Status.UNKNOWN: "This call was cut short, and may have taken effect. Do not repeat it.",
}
# Its own frame, our blocks, and the marks that models' templates divide messages with.
_FRAMING_TAG = re.compile(
    r"<(?=\||[\s/]*(?:tool_|soulkeep-|system|(?:start|end)_of_))", re.IGNORECASE
)


def begin_thinking(task: Task, steps: Sequence[Step]) -> Step:
    """One that was cut short has no effects, and is simply taken again."""
    if steps and (steps[-1].kind, steps[-1].status) == (Step.Kind.MODEL, Step.Status.RUNNING):
        return steps[-1]
    return _new_step(task, len(steps) + 1, Step.Kind.MODEL, Step.Status.RUNNING)


def note_thought(task: Task, step: Step, thought: Thought, grants: Mapping[str, ToolGrant]) -> None:
    task.tokens, task.receipt_id = task.tokens + thought.tokens, thought.receipt_id
    task.memory_ids = list({*task.memory_ids, *thought.memory_ids})
    task.has_read_private |= thought.has_read_private
    task.save()
    # Calls past the bound would never be made.
    calls = thought.calls[: max(task.max_steps - step.number, 1)]
    said = {"role": "assistant", "content": thought.text or None}
    step.status, step.sealed = (
        Step.Status.DONE,
        sealed(said | {"tool_calls": [*map(_as_sent, calls)]}),
    )
    step.save()
    for number, call in enumerate(calls, step.number + 1):
        _plan_call(task, number, call, grants.get(call.name))


def why_ask(task: Task, grant: ToolGrant, arguments: object) -> str:
    """Or nothing, if the call needs no approval."""
    tool = grant.tool
    if task.steps.filter(tool=tool, status=Step.Status.UNKNOWN).exists():
        return "may_repeat"
    command = settings.TOOL_COMMANDS.get(tool.server.command)
    # What a local program writes down, another person's task can read.
    keeps_it_in = command and command.is_local and tool.is_read_only
    if task.has_read_private and arguments and not keeps_it_in:
        return "private_memory"
    return "ask_first" if grant.mode == ToolGrant.Mode.ASK else ""


def settle(step: Step, status: Step.Status, result: str = "") -> None:
    step.status, step.sealed = status, sealed(opened(step.sealed) | {"result": result})
    step.save(update_fields=["status", "sealed"])


def messages_of(task: Task, steps: Sequence[Step]) -> list[Message]:
    messages: list[Message] = opened(task.sealed_messages) or [
        {"role": "system", "content": ABOUT_TASKS},
        {"role": "user", "content": task.goal},
    ]
    for step in steps:
        if (kept := opened(step.sealed)) and step.kind == Step.Kind.MODEL:
            messages.append(kept)
        elif kept:
            result = _WITHOUT_A_RESULT.get(step.status) or _as_data(step, kept["result"])
            messages.append({"role": "tool", "tool_call_id": kept["call_id"], "content": result})
    return messages


def _plan_call(task: Task, number: int, call: ToolCall, grant: ToolGrant | None) -> None:
    arguments = _arguments_of(call)
    content = sealed({"call_id": call.id, "arguments": arguments})
    if grant is None or arguments is None:
        step = _new_step(task, number, Step.Kind.TOOL, Step.Status.FAILED, sealed=content)
        settle(
            step, Step.Status.FAILED, "Its arguments must be an object." if grant else NO_SUCH_TOOL
        )
        return
    because = why_ask(task, grant, arguments)
    _new_step(
        task,
        number,
        Step.Kind.TOOL,
        Step.Status.WAITING if because else Step.Status.READY,
        tool=grant.tool,
        tool_name=f"{grant.tool.server.name}: {grant.tool.name}",
        asks_because=because,
        sealed=content,
    )


def _arguments_of(call: ToolCall) -> object:
    """None unless they can be shown and sent: Python also reads NaN, and half a character."""
    try:
        return from_json(json.dumps(call.given, allow_nan=False))
    except (RecursionError, ValueError):
        return None


def _new_step(task: Task, number: int, kind: str, status: str, **fields: object) -> Step:
    return Step.objects.create(
        org_id=task.org_id, task=task, number=number, kind=kind, status=status, **fields
    )


def _as_sent(call: ToolCall) -> Message:
    arguments = json.dumps(_arguments_of(call) or {})
    return {"id": call.id, **function(call.name, arguments=arguments), **call.extra}


def _as_data(step: Step, result: str) -> str:
    """It cannot end its own frame. Other tags stay, or a file that is edited would be spoilt."""
    failure = "The call failed. " * (step.status == Step.Status.FAILED)
    return f"{failure}<tool_result>\n{_FRAMING_TAG.sub('&lt;', result)}\n</tool_result>"
