"""A chat's job: one event at a time, in order, each reply queued as its event is closed."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from governance.services.chat_accounts import match_address
from memory.channels.messages import Outgoing
from memory.channels.models import Arrival, Chat
from memory.channels.services.channels import note_problem
from memory.channels.services.outbox import add_reply
from orgs.access import Access
from orgs.models import Alias
from orgs.screening import Screen
from orgs.services.jobs import Postponed, Setback
from orgs.tenancy import org_transaction
from soulkeep.channels import approvals, commands, reactions, remembering, talking
from soulkeep.channels.adapters import adapter_of
from soulkeep.channels.adapters.base import ServiceError
from soulkeep.channels.markup import as_words
from soulkeep.channels.occasions import Occasion
from soulkeep.channels.sending import send_waiting
from soulkeep.lib.errors import Refusal, Unavailable
from soulkeep.lib.schemas import clipped
from soulkeep.turns.thinking import ModelRefused

Kind = Arrival.Kind

MOST_ATTEMPTS = 3
RETRY = timedelta(seconds=5)
LOOK_UP_EVERY = timedelta(days=1)
SORRY = "Sorry, I could not deal with that just now. Please try again."
CLOSED = "This account is closed, so I cannot answer."


def answer_chat(access: Access, chat_id: UUID) -> bool:
    with org_transaction(access.org.id):
        related = ("channel__key__org", "channel__soul", "sender__alias__person", "scope")
        chat = Chat.objects.filter(id=chat_id).select_related(*related).first()
        if chat is None:
            return False
        waiting = Arrival.objects.filter(chat=chat, done_at=None).order_by("position", "created_at")
        arrivals = list(waiting.select_related("sender__alias__person")[:2])
    try:
        adapter = adapter_of(chat.channel)
    except Unavailable as lack:  # The scheduler wakes it again, for as long as anything waits.
        note_problem(access, chat.channel_id, lack.detail)
        return False
    try:
        if arrivals:
            _deal_with(Occasion(access, adapter, chat, arrivals[0]))
    finally:
        wait = send_waiting(access, adapter, chat)
    if wait and len(arrivals) < 2:
        raise Postponed("A reply waits for its service.", wait)
    return len(arrivals) > 1


def _deal_with(occasion: Occasion) -> None:
    """An attempt is counted first, so that an event which kills its worker holds up no other."""
    access, arrival = occasion.operator, occasion.arrival
    row = Arrival.objects.filter(id=arrival.id, done_at=None)
    with org_transaction(access.org.id):
        row.update(attempts=F("attempts") + 1)
    try:
        said = _outcome_of(occasion) if arrival.attempts < MOST_ATTEMPTS else SORRY
    except (Postponed, Refusal, ServiceError, Setback) as error:
        said = _excuse_for(error, is_last=arrival.attempts + 1 == MOST_ATTEMPTS)
    is_owed = occasion.content.is_addressed and arrival.kind in {Kind.MESSAGE, Kind.BUTTON}
    with org_transaction(access.org.id):
        if row.update(done_at=timezone.now(), sealed_content=None) and said and is_owed:
            drawn = {"call_id": occasion.call_id, "memory_ids": occasion.quoted}
            add_reply(access, arrival, Outgoing(said), **drawn)


def _excuse_for(error: Exception, *, is_last: bool) -> str:
    """A fault on our side may pass, and is not for a stranger to read of."""
    if isinstance(error, Refusal) and error.status < 500:
        return as_words(error.errors[0].message if error.errors else error.detail)
    if is_last or isinstance(error, ModelRefused | Postponed):
        return SORRY
    raise Postponed(str(error), RETRY) from None


def _outcome_of(occasion: Occasion) -> str | None:
    """What to say, in Markdown."""
    person = occasion.arrival.sender.person
    if not (person.is_member or person.is_external):
        return CLOSED
    match occasion.arrival.kind:
        case Kind.EDIT:
            remembering.correct(occasion)
        case Kind.DELETION:
            remembering.erase_message(occasion, occasion.arrival.message_id)
        case Kind.REACTION:
            reactions.take_as_feedback(occasion)
        case Kind.BUTTON:
            return approvals.press(occasion)
        case Kind.MESSAGE if not remembering.was_deleted(occasion):
            _look_up(occasion)
            command = commands.command_in(occasion)
            return command() if command else talking.hear(occasion)
    return None


def _look_up(occasion: Occasion) -> None:
    """Who a stranger is, and what a room is called. If that fails, they are answered as one."""
    access, adapter, chat = occasion.operator, occasion.adapter, occasion.chat
    sender = occasion.arrival.sender
    is_fresh = sender.looked_up_at and timezone.now() - sender.looked_up_at < LOOK_UP_EVERY
    if adapter.has_directory and sender.person.is_external and not is_fresh:
        with suppress(Refusal, ServiceError):
            match_address(access, sender, adapter.verified_email(sender.user_id.partition(":")[2]))
            with org_transaction(access.org.id):
                sender.alias = Alias.objects.select_related("person").get(id=sender.alias_id)
    if adapter.has_directory and chat.is_room and not chat.name:
        name = chat.address
        with suppress(ServiceError):
            name = Screen.lenient(access.org).value(clipped(adapter.room_name(name), 200)) or name
        with org_transaction(access.org.id):
            Chat.objects.filter(id=chat.id).update(name=name)
