"""A task's job. Each run takes one step, and holds no transaction while it does."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.conf import settings

from memory.agency import mcp_client
from memory.agency.models import Step, Task, ToolGrant
from memory.agency.parties import Party, party_of
from memory.agency.sealing import opened
from memory.agency.selectors.tasks import within_grants
from memory.agency.selectors.tools import usable_by
from memory.agency.services.tasks import await_approval, end_task, lock_task
from memory.agency.services.tools import note_offered
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from orgs.services.jobs import Postponed
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import BadGateway, Forbidden, GatewayTimeout, Refusal, Unavailable
from soulkeep.lib.schemas import clipped
from soulkeep.turns import planning
from soulkeep.turns.thinking import ModelRefused, think
from souls.selectors.souls import access_soul, require_changeable

# A model that is away is tried again, at this pace, until the task's time is used up.
RETRY = timedelta(seconds=20)
_OPEN = (Step.Status.WAITING, Step.Status.READY, Step.Status.RUNNING)

Work = Callable[[], None]


def advance(operator: Access, task_id: UUID) -> bool:
    try:
        work = _next_step(operator, task_id)
        if work:
            work()
    except Unavailable:
        raise
    except Refusal as refusal:
        _fail(operator, task_id, refusal.detail)
        return False
    with org_transaction(operator.org.id):
        unfinished = Task.objects.filter(id=task_id, finished_at=None)
        return unfinished.exclude(status=Task.Status.WAITING).exists()


@in_org
def _next_step(operator: Access, task_id: UUID) -> Work | None:
    """Mark it as begun, and give what takes it."""
    if (task := lock_task(task_id)) is None:
        return None
    party, steps = _admitted(operator, task), list(task.steps.all())
    step = next((s for s in steps if s.kind == Step.Kind.TOOL and s.status in _OPEN), None)
    if reason := _bound_reached(task, step.number if step else _next_number(steps)):
        end_task(operator, task, Task.Status.FAILED, reason)
        return None
    grants = usable_by(party, task.soul_id)
    if step:
        grant = next((grant for grant in grants.values() if grant.tool_id == step.tool_id), None)
        return _next_call(operator, task, party, step, grant)
    Task.objects.filter(id=task.id).update(status=Task.Status.RUNNING)
    step = planning.begin_thinking(task, steps)
    return partial(_think, operator, task, party, step, steps, grants)


def _admitted(operator: Access, task: Task) -> Party:
    """Refused unless whoever asked may still use its soul, and read what it has read."""
    party = party_of(operator, task)
    task.soul = access_soul(party.access, str(task.soul_id))
    require_changeable(task.soul)
    served = on_behalf_of(party.access, party.user_id)
    if not Task.objects.filter(within_grants(served), id=task.id).exists():
        raise Forbidden("It has read memory that is now closed to whoever asked for it.")
    return party


def _next_number(steps: Sequence[Step]) -> int:
    return 1 + sum(step.status != Step.Status.RUNNING for step in steps)


def _bound_reached(task: Task, number: int) -> str:
    bounds = [
        (number > task.max_steps, f"{task.max_steps:,} steps"),
        (task.tokens >= task.max_tokens, f"{task.max_tokens:,} tokens"),
        (task.seconds >= task.max_seconds, f"{task.max_seconds:,} seconds"),
    ]
    return next((f"It reached its limit of {limit}." for is_met, limit in bounds if is_met), "")


def _next_call(
    operator: Access, task: Task, party: Party, step: Step, grant: ToolGrant | None
) -> Work | None:
    if step.status == Step.Status.RUNNING and not (grant and grant.tool.is_read_only):
        _record(operator, task, party, step, Step.Status.UNKNOWN)
        return None
    if grant is None:
        planning.settle(step, Step.Status.FAILED, planning.NO_SUCH_TOOL)
        return None
    if not step.asks_because:  # It may have come to need that since it was planned.
        step.asks_because = planning.why_ask(task, grant, opened(step.sealed)["arguments"])
        step.status = Step.Status.WAITING if step.asks_because else step.status
    if step.status != Step.Status.WAITING:
        step.status = Step.Status.RUNNING
        step.save()
        return partial(_call, operator, task, party, step, grant)
    step.save()
    await_approval(operator, task)
    return None


def _think(
    operator: Access,
    task: Task,
    party: Party,
    step: Step,
    steps: Sequence[Step],
    grants: dict[str, ToolGrant],
) -> None:
    started, messages = time.monotonic(), planning.messages_of(task, steps)
    try:
        thought = think(party, str(task.soul_id), messages, grants, task.conversation)
    except ModelRefused:
        raise
    except (BadGateway, GatewayTimeout) as failure:
        with org_transaction(operator.org.id):
            current = _charged(task, started - RETRY.total_seconds())
        if current and current.seconds < current.max_seconds:
            raise Postponed(failure.detail, RETRY) from None
        raise
    with org_transaction(operator.org.id):
        if current := _charged(task, started):
            planning.note_thought(current, step, thought, grants)
            if not thought.calls:
                outcome = Task.Status.DONE if thought.text else Task.Status.FAILED
                text = clipped(thought.text, settings.LIMITS.body_bytes)
                end_task(operator, current, outcome, text or "The model gave no answer.")


def _call(operator: Access, task: Task, party: Party, step: Step, grant: ToolGrant) -> None:
    started, tool, offered = time.monotonic(), grant.tool, None
    try:
        arguments = opened(step.sealed)["arguments"]
        offered, text, is_error, is_in_doubt = mcp_client.call_tool(
            tool.server, tool.name, tool.seen, arguments
        )
    except BadGateway as failure:
        text, is_error, is_in_doubt = (
            failure.detail,
            True,
            isinstance(failure, mcp_client.Unanswered),
        )
    status = Step.Status.FAILED if is_error or text is None else Step.Status.DONE
    if is_in_doubt and not tool.is_read_only:
        status = Step.Status.UNKNOWN
    with org_transaction(operator.org.id):
        is_open = _charged(task, started) is not None
        if offered is not None:
            note_offered(operator, tool.server, offered)
        result = planning.NO_SUCH_TOOL if text is None else text
        _record(operator, task, party, step, status, result, is_open=is_open)


def _record(
    operator: Access,
    task: Task,
    party: Party,
    step: Step,
    status: Step.Status,
    result: str = "",
    *,
    is_open: bool = True,
) -> None:
    """Even if the task was cancelled meanwhile, the call was made."""
    if is_open:
        planning.settle(step, status, result)
    else:
        Step.objects.filter(id=step.id).update(status=status)
    called = {"task": str(task.id), "soul": str(task.soul_id), "tool": str(step.tool_id)}
    called |= {"outcome": status, "approved_for": step.asks_because}
    journal(operator, "tool.called", called, scope=task.soul.scopes, actor=party.access.actor)


def _charged(task: Task, since: float) -> Task | None:
    """The task as it now is, locked, with the time since then added; or None if it has ended."""
    if current := lock_task(task.id):
        current.seconds += time.monotonic() - since
        current.save(update_fields=["seconds"])
    return current


@in_org
def _fail(operator: Access, task_id: UUID, reason: str) -> None:
    """A schedule whose person, key or soul is gone would only fail again."""
    if task := lock_task(task_id):
        # Before the journal, which is locked last.
        schedule = lock_task(task.schedule_id) if task.schedule_id else None
        end_task(operator, task, Task.Status.FAILED, reason)
        if schedule:
            try:
                _admitted(operator, schedule)
            except Refusal:
                end_task(operator, schedule, Task.Status.FAILED, reason)
