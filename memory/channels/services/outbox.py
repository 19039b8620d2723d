"""Queuing what a soul says in a chat. The chat's job sends it."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory.channels.messages import Outgoing
from memory.channels.models import Arrival, Chat, Reply
from memory.channels.sealing import sealed
from memory.channels.selectors import direct_chats_of
from memory.inner_life.models import FollowUp
from memory.models import Memory
from orgs.access import Access, in_org
from orgs.services.jobs import enqueue_now
from soulkeep.lib.prepared import insert

CHAT_JOB = "answer_chat"
# No service delivers an event again after this long.
KEPT = timedelta(days=30)
# By then, what could not be sent is stale.
LONGEST_WAIT = timedelta(days=7)


@in_org
def add_reply(access: Access, /, to: Arrival, outgoing: Outgoing, **fields: object) -> None:
    """The caller is the chat's job, or wakes it."""
    where = {"chat_id": to.chat_id, "sender_id": to.sender_id, "thread": to.thread}
    reply = Reply(org=access.org, sealed_content=sealed(outgoing), **where, **fields)
    insert([reply], ignore_conflicts=True)


@in_org
def add_unasked(access: Access, /, chat: Chat, **fields: object) -> None:
    """To a direct conversation."""
    where = {"chat": chat, "sender_id": chat.sender_id}
    Reply.objects.create(org=access.org, **where, **fields)
    enqueue_now(access, CHAT_JOB, chat.id)


def pass_on_follow_up(access: Access, follow_up: FollowUp, person_id: UUID) -> None:
    chats = direct_chats_of(person_id).filter(channel__soul=follow_up.space.soul_id)
    if chat := chats.first():
        add_unasked(access, chat, kind=Reply.Kind.FOLLOW_UP, follow_up=follow_up)


def close(replies: QuerySet[Reply]) -> None:
    replies.update(done_at=timezone.now(), sealed_content=None, memory_ids=[])


@in_org
def wake_chats(access: Access) -> None:
    """Those with a notice whose time has come, or whose job has failed."""
    due = Reply.objects.filter(done_at=None, due_at__lte=timezone.now()).values_list("chat")
    for (chat_id,) in sorted({*due, *Arrival.objects.filter(done_at=None).values_list("chat")}):
        enqueue_now(access, CHAT_JOB, chat_id)


@in_org
def prune_messages(access: Access, *, awaited: Q) -> None:
    """An arrival stays while an edit could correct its memory, or it is `awaited` by a task."""
    now = timezone.now()
    close(Reply.objects.filter(done_at=None, created_at__lt=now - LONGEST_WAIT))
    Reply.objects.filter(done_at__lt=now - KEPT).delete()
    is_remembered = Exists(Memory.objects.filter(public_id=OuterRef("memory_ids__0")))
    Arrival.objects.filter(~is_remembered, ~awaited, done_at__lt=now - KEPT).delete()
