"""Hearing a message, with its pictures and sounds, and taking a turn on it."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from memory.agency.models import Task
from memory.answers.showing import text_of, with_answers
from memory.context.blocks import attachment_block
from memory.context.messages import Message
from memory.learning.language.words import sides_of
from memory.media.reading import ReadFile, read_file
from memory.models import EPISODIC, Memory
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from orgs.screening import Screen
from orgs.tenancy import org_transaction
from soulkeep.channels import remembering
from soulkeep.channels.adapters.base import Refused
from soulkeep.channels.occasions import Occasion
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.schemas import clipped
from soulkeep.turns.taking import take_turn

EARLIER_MESSAGES, EARLIER_FOR = 10, timedelta(hours=12)
UNREAD = "I could not make out what you sent. Please write it instead."
PICTURE = "(A picture)"


def hear(occasion: Occasion) -> str | None:
    files = _read_files(occasion)
    remembering.keep_files(occasion, files)
    spoken = [file.text for file in files if file.noun == "sound"]
    said = clipped("\n".join([occasion.content.text, *spoken]), settings.LIMITS.text_bytes // 2)
    shown = [file.text for file in files if file.noun == "picture" and file.text]
    reply = None
    if occasion.content.is_addressed:
        if said.strip() or shown:
            reply = _take_turn(occasion, said.strip() or PICTURE, shown)
        else:
            reply = UNREAD if occasion.content.files else "Yes?"
    if occasion.chat.is_room:  # Only now, or a question would recall itself.
        remembering.keep_for_room(occasion)
    return reply


def _read_files(occasion: Occasion) -> list[ReadFile]:
    """One that is too large, or is no picture or sound after all, is left out."""
    access, read = occasion.access, []
    for file in occasion.content.files[: settings.LIMITS.message_files]:
        try:
            read.append(
                read_file(access, occasion.adapter.download(file), Screen.lenient(access.org))
            )
        except (Invalid, Refused, TooLarge):
            continue
    return read


def _take_turn(occasion: Occasion, said: str, pictures: list[str]) -> str | None:
    arrival, chat = occasion.arrival, occasion.chat
    with org_transaction(arrival.org_id):
        if arrival.attempts and Task.objects.filter(reply_to=arrival.id).exists():
            return None  # An attempt that was cut short got that far.
        earlier = _earlier(occasion)
    if (
        arrival.attempts
        and earlier
        and not chat.is_room
        and sides_of(earlier[-1].content)[0] == said
    ):
        remembering.note_kept(occasion, words_id=earlier.pop().public_id)  # Or this far.
    # What a picture says is not what its sender said, and so goes where it is not observed.
    content = "\n".join([said, *map(attachment_block, pictures)])
    messages = [message for memory in earlier for message in _as_messages(memory, chat.is_room)]
    messages.append({"role": "user", "content": content})
    quoting = [*arrival.memory_ids, *(memory.public_id for memory in earlier)]
    quoting += [UUID(str(memory.answer["public_id"])) for memory in earlier if memory.answer]
    turn = take_turn(
        occasion.party, occasion.soul, messages, chat.conversation, arrival.id, quoting
    )
    occasion.call_id = turn.call_id
    occasion.quoted = [*turn.memory_ids, *quoting]
    remembering.note_kept(occasion, words_id=turn.episode_id)
    return None if turn.task else turn.text or "I have nothing to say to that."


def _earlier(occasion: Occasion) -> list[Memory]:
    """The conversation so far is read from memory, so what was erased or closed is not in it."""
    access, user_id = occasion.party.reader()
    view = open_view(access, occasion.soul, user_id)
    spaces = [space for space in view.spaces if space.scopes == occasion.own_scope]
    said = Memory.objects.filter(
        view.servable,
        space__in=spaces,
        layer=EPISODIC,
        conversation=occasion.chat.conversation,
        occurred_at__gt=timezone.now() - EARLIER_FOR,
    )
    latest = list(with_answers(said, view).order_by("-occurred_at", "-id")[:EARLIER_MESSAGES])
    if latest:
        note_ids_read(view.access, [memory.public_id for memory in latest])
    return latest[::-1]


def _as_messages(memory: Memory, is_room: bool) -> list[Message]:
    if is_room:
        return [{"role": "user", "content": f"{memory.speaker} said earlier: {memory.content}"}]
    said, reply = sides_of(text_of(memory))
    # Words with no reply after them would be observed again, as part of this message.
    pair: list[Message] = [
        {"role": "user", "content": said},
        {"role": "assistant", "content": reply},
    ]
    return pair if said and reply else []
