"""Emptying a chat's outbox: in order, and within its service's limits."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.channels.messages import Button, Outgoing
from memory.channels.models import Chat, Reply
from memory.channels.sealing import unsealed
from memory.channels.services.channels import note_problem
from memory.channels.services.outbox import close
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.channels import notices
from soulkeep.channels.adapters.base import Adapter, Refused, ServiceError, SlowDown
from soulkeep.channels.markup import parts_of

RETRY_SECONDS = [2, 5, 15, 60, 300]
# Beyond this it is no answer, but a flood.
MOST_PARTS = 20
CUT = "(The rest was too long to send.)"


def send_waiting(access: Access, adapter: Adapter, chat: Chat) -> timedelta | None:
    """Says how long the next must wait, if one does. A notice for later holds nothing up."""
    while True:
        now = timezone.now()
        with org_transaction(access.org.id):
            ready = ~Q(kind__in=Reply.NOTICES) | Q(due_at__lte=now)
            waiting = Reply.objects.filter(ready, chat=chat, done_at=None)
            reply = waiting.order_by("created_at", "id").first()
            if reply is None:
                return None
            if reply.due_at > now:
                return reply.due_at - now
            outgoing = _content_of(access, adapter, chat, reply)
        if outgoing and (wait := _send(access, adapter, chat, reply, outgoing)):
            return wait


def _content_of(access: Access, adapter: Adapter, chat: Chat, reply: Reply) -> Outgoing | None:
    """None if it has been put off, or dropped."""
    if reply.kind not in Reply.NOTICES:
        text, buttons = unsealed(reply.sealed_content)
        return Outgoing(text, [Button(*button) for button in buttons])
    if (opening := notices.opening(access, chat, adapter.limits.window)) > timezone.now():
        _row(reply).update(due_at=opening)
        return None
    if (outgoing := notices.worded(chat, reply)) is None:
        _row(reply).delete()
    return outgoing


def _send(
    access: Access, adapter: Adapter, chat: Chat, reply: Reply, outgoing: Outgoing
) -> timedelta | None:
    """Each part is noted as it goes, so that only one that was being sent can ever be repeated."""
    limits, buttons = adapter.limits, outgoing.buttons
    longest = limits.length_with_buttons if buttons else limits.length
    parts = parts_of(outgoing.text, adapter.dialect, longest) or ["…"]
    if len(parts) > MOST_PARTS and not buttons:  # What is to be approved is shown whole.
        parts = [*parts[: MOST_PARTS - 1], CUT]
    pace = limits.room if chat.is_room else limits.direct
    gap = timedelta(seconds=pace.seconds)
    for place in range(len(reply.message_ids), len(parts)):
        now, is_last = timezone.now(), place == len(parts) - 1
        if (early := chat.paced_until - gap * (pace.burst - 1) - now) > timedelta():
            return early
        try:
            sent = adapter.send(chat, reply.thread, parts[place], buttons if is_last else ())
        except ServiceError as error:
            return _note_failure(access, chat, reply, error)
        reply.message_ids.append(sent)
        chat.paced_until = max(chat.paced_until, now) + gap
        with org_transaction(access.org.id):
            Chat.objects.filter(id=chat.id).update(paced_until=chat.paced_until)
            if not _row(reply).update(message_ids=reply.message_ids, attempts=0):
                return None  # An erasure has withdrawn it.
            if is_last:
                close(_row(reply))
                if chat.channel.problem:
                    note_problem(access, chat.channel_id, "")
                return None
    with org_transaction(access.org.id):
        close(_row(reply))
    return None


def _note_failure(
    access: Access, chat: Chat, reply: Reply, error: ServiceError
) -> timedelta | None:
    """One person's blocking the bot is no problem of the channel's."""
    with org_transaction(access.org.id):
        if isinstance(error, Refused):
            close(_row(reply))
            return None
        if isinstance(error, SlowDown):
            wait = error.wait
        else:
            wait = timedelta(seconds=RETRY_SECONDS[min(reply.attempts, len(RETRY_SECONDS) - 1)])
            note_problem(access, chat.channel_id, str(error))
        _row(reply).update(due_at=timezone.now() + wait, attempts=reply.attempts + 1)
    return wait


def _row(reply: Reply) -> QuerySet[Reply]:
    return Reply.objects.filter(id=reply.id, done_at=None)
