"""Keeping a message's memory in step with it: kept, corrected when edited, erased when deleted."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from uuid import UUID

from django.db.models import Func, QuerySet, Value

from governance.erasure.forgetting import forget
from governance.services.memories import supersede
from memory.agency.models import Task
from memory.agency.services.tasks import cancel_task
from memory.channels.models import Arrival
from memory.governing_schemas import Correction, Forgetting
from memory.learning.language.words import as_episode
from memory.media.reading import ReadFile
from memory.media.schemas import NewMedia
from memory.media.services import keep_media
from memory.models import EPISODIC, Memory
from memory.schemas import NewMemory
from memory.services.remember import remember
from orgs.selectors.oversight import require_no_hold
from orgs.tenancy import org_transaction
from soulkeep.channels.occasions import Occasion
from soulkeep.lib.errors import Conflict, NotFound

EDITED = "The message was edited."


def keep_for_room(occasion: Occasion) -> None:
    """With its speaker as its subject, so that it goes when they are erased."""
    text = occasion.content.text
    if text and not occasion.arrival.words_id:
        item = NewMemory.of(content=text, layer=EPISODIC, **_placing(occasion))
        access = occasion.access
        # They have paused their memory, or the org's is full. They are answered all the same.
        with suppress(Conflict), org_transaction(access.org.id):
            [(memory, _)] = remember(access, occasion.soul, [item])
            note_kept(occasion, words_id=memory.public_id)
            # A task that these words began has them as its goal, and so goes with them.
            begun = Task.objects.filter(reply_to=occasion.arrival.id)
            begun.update(
                memory_ids=Func("memory_ids", Value(memory.public_id), function="array_append")
            )


def keep_files(occasion: Occasion, files: Sequence[ReadFile]) -> None:
    if files and not occasion.arrival.memory_ids:
        access, new = occasion.access, NewMedia.of(**_placing(occasion))
        with suppress(Conflict), org_transaction(access.org.id):
            kept = [keep_media(access, occasion.soul, file, new).id for file in files]
            note_memories(occasion.arrival, kept)


def _placing(occasion: Occasion) -> dict[str, object]:
    return {
        "user_id": occasion.user_id,
        "scope": occasion.own_scope,
        "speaker": occasion.arrival.sender.person.label if occasion.chat.is_room else None,
        "conversation": occasion.chat.conversation,
    }


def note_kept(occasion: Occasion, *, words_id: UUID | None) -> None:
    if words_id:
        note_memories(occasion.arrival, [words_id], words_id=words_id)


def note_memories(arrival: Arrival, ids: Iterable[UUID], *, words_id: UUID | None = None) -> None:
    arrival.memory_ids = list(dict.fromkeys([*ids, *arrival.memory_ids]))
    arrival.words_id = words_id or arrival.words_id
    with org_transaction(arrival.org_id):
        kept = {"memory_ids": arrival.memory_ids, "words_id": arrival.words_id}
        Arrival.objects.filter(id=arrival.id).update(**kept)


def was_deleted(occasion: Occasion) -> bool:
    """Before it was dealt with."""
    with org_transaction(occasion.arrival.org_id):
        return _about(occasion, occasion.arrival.message_id, Arrival.Kind.DELETION).exists()


def correct(occasion: Occasion) -> None:
    """The reply was to other words, so the new version has none; and a task on them is stopped."""
    text, access = occasion.content.text, occasion.access
    with org_transaction(access.org.id):
        begun = Task.objects.filter(reply_to__in=_about(occasion, occasion.arrival.message_id))
        task_ids = list(begun.values_list("id", flat=True))
    for task_id in task_ids:
        with suppress(NotFound):
            cancel_task(access, task_id, occasion.user_id)
    with suppress(NotFound), org_transaction(access.org.id):  # It has been forgotten since.
        original = _about(occasion, occasion.arrival.message_id).first()
        if not (text and original and original.words_id):
            return
        content = text if occasion.chat.is_room else as_episode(text, "")
        correction = Correction.of(content=content, reason=EDITED, user_id=_owner(occasion))
        new = supersede(access, occasion.soul, original.words_id, correction)
        note_memories(original, [new.public_id], words_id=new.public_id)


def erase_message(occasion: Occasion, message_id: str) -> int:
    """One of the sender's own, with any task that it began. Says how many memories went."""
    access = occasion.access
    with org_transaction(access.org.id):
        original = _about(occasion, message_id).first()
        if original is None:
            return 0
        begun = list(Task.objects.filter(reply_to=original.id).values_list("id", flat=True))
    count = erase_each(occasion, original.memory_ids)
    erase_tasks(occasion, begun)
    return count


def erase_tasks(occasion: Occasion, task_ids: Sequence[UUID]) -> int:
    """A task's goal is its message's words. One under way ends at its next step."""
    with org_transaction(occasion.arrival.org_id):
        tasks = Task.objects.filter(id__in=task_ids)
        if count := tasks.count():
            require_no_hold(occasion.access, occasion.arrival.sender.person)
            tasks.delete()
    return count


def tasks_given(occasion: Occasion) -> QuerySet[Task]:
    """By the sender, in this chat."""
    said = Arrival.objects.filter(chat=occasion.chat, sender=occasion.arrival.sender)
    return Task.objects.filter(reply_to__in=said.values("id"))


def erase_each(occasion: Occasion, memory_ids: Iterable[UUID]) -> int:
    count = 0
    for memory_id in memory_ids:
        with suppress(NotFound):  # It went with the one before, or earlier.
            asked = Forgetting.of(id=memory_id, user_id=_owner(occasion), apply=True)
            count += forget(occasion.access, occasion.soul, asked).count
    return count


def said_in_room(occasion: Occasion) -> QuerySet[Memory]:
    """By the sender."""
    soul_id = occasion.chat.channel.soul_id
    in_room = Memory.objects.filter(space__soul=soul_id, space__scopes=occasion.own_scope)
    return in_room.filter(subject=occasion.arrival.sender.person)


def _owner(occasion: Occasion) -> str | None:
    """A room's memory is opened by the channel itself, as its sender has no grant to it."""
    return None if occasion.chat.is_room else occasion.user_id


def _about(
    occasion: Occasion, message_id: str, kind: Arrival.Kind = Arrival.Kind.MESSAGE
) -> QuerySet[Arrival]:
    mine = Arrival.objects.filter(chat=occasion.chat, sender=occasion.arrival.sender)
    return mine.filter(message_id=message_id, kind=kind)
