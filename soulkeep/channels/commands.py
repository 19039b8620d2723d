"""What a person can ask for in a chat, with no model: `/memory`, `/forget`, `/pause` and so on."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse

from governance.erasure.forgetting import forget, forget_own
from governance.services.chat_accounts import LINK_LASTS, issue_link
from memory.agency.schemas.tasks import NewTask
from memory.agency.services.tasks import cancel_task, give_task
from memory.context.schemas.profile import ProfileQuery
from memory.context.selectors.profile import get_profile
from memory.governing_schemas import Forgetting
from memory.inner_life.schemas.people import OutreachChange
from memory.inner_life.services.follow_ups import change_outreach
from memory.learning.language.words import sides_of
from memory.models import EPISODIC, MEDIA, Memory
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from memory.wording import WordsAndNames
from orgs.oversight_schemas import Pause
from orgs.selectors.access import on_behalf_of
from orgs.services.people import set_pause
from orgs.tenancy import org_transaction
from soulkeep.channels import approvals, notices, remembering
from soulkeep.channels.markup import as_words
from soulkeep.channels.occasions import Occasion

LATEST_SHOWN, CHARACTERS_SHOWN = 5, 200
ONLY_DIRECTLY = "That is personal, so ask me in a direct message."
EVERYTHING, CONFIRMED = "everything", "everything for good"
# These are understood with no mark before them.
_PHRASES = {
    r"what do you (remember|know) about me|what do you remember": "memory",
    r"link( my account)?": "link",
    r"pause( my)? memory": "pause",
    r"resume( my)? memory": "resume",
}
_ANSWERS = {"approve": "approve", "yes": "approve", "deny": "deny", "no": "deny"}


class Command(NamedTuple):
    run: Callable[[Occasion, str], str | None]
    usage: str
    help: str
    is_personal: bool = False


def command_in(occasion: Occasion) -> Callable[[], str | None] | None:
    if not occasion.content.is_addressed:
        return None
    name, rest = _parsed(occasion)
    if (command := COMMANDS.get(name)) is None:
        return None
    if command.is_personal and occasion.chat.is_room:
        return lambda: ONLY_DIRECTLY
    return partial(command.run, occasion, rest)


def _parsed(occasion: Occasion) -> tuple[str, str]:
    text = occasion.content.text
    if marked := re.fullmatch(r"[/!]([A-Za-z]+)(?:\s+(.*))?", text, re.DOTALL):
        name = marked[1].lower()
        return "help" if name == "start" else name, (marked[2] or "").strip()
    plain = text.lower().rstrip("?.! ")
    if plain in _ANSWERS and approvals.has_just_asked(occasion):
        return _ANSWERS[plain], ""
    if re.match(r"(please )?forget (?!(about )?(it|that)$)", plain):
        return "forget", "?"  # A model would say that it had, and nothing would be erased.
    return next((name for words, name in _PHRASES.items() if re.fullmatch(words, plain)), ""), ""


def _help(occasion: Occasion, rest: str) -> str:
    lines = [
        f"- {occasion.command(f'{name} {command.usage}'.strip())}: {command.help}"
        for name, command in COMMANDS.items()
        if command.help and not (command.is_personal and occasion.chat.is_room)
    ]
    kept = "for this room" if occasion.chat.is_room else "for you alone"
    name = as_words(occasion.chat.channel.soul.name)
    return "\n".join([f"I am {name}, an AI. What is said here is remembered {kept}.\n", *lines])


def _link(occasion: Occasion, rest: str) -> str:
    sender = occasion.arrival.sender
    if sender.person.is_member:
        return f"This account is linked to {as_words(sender.person.user_id)} already."
    path = reverse("admin:link_chat", args=[issue_link(occasion.operator, sender)])
    return (
        f"Open this and sign in, to link `{sender.user_id}` to your account. It works once, within "
        f"{LINK_LASTS.seconds // 60} minutes.\n\n<{settings.PUBLIC_URL}{path}>"
    )


def _memory(occasion: Occasion, rest: str) -> str:
    access, user_id = occasion.access, occasion.user_id
    profile = get_profile(access, occasion.soul, ProfileQuery.of(user_id=user_id))
    with org_transaction(access.org.id):
        view = open_view(access, occasion.soul, user_id)
        own = [space for space in view.spaces if space.owner_id]
        said = Memory.objects.filter(view.servable, space__in=own, layer__in=[EPISODIC, MEDIA])
        latest = list(said.order_by("-occurred_at")[:LATEST_SHOWN])
    note_ids_read(view.access, [memory.public_id for memory in latest])
    known = [item for item in profile.items if item.kind != "conversation"]
    occasion.quoted = [*(m.public_id for m in latest), *(i.memory_id for i in known if i.memory_id)]
    sections = {
        "What I know of you": [item.content for item in known],
        "The latest that you sent": [sides_of(m.content)[0][:CHARACTERS_SHOWN] for m in latest],
    }
    told = [
        f"**{heading}**\n\n" + "\n".join(f"- {as_words(' '.join(line.split()))}" for line in lines)
        for heading, lines in sections.items()
        if lines
    ] or ["I remember nothing of you."]
    person = occasion.arrival.sender.person
    if person.is_paused:
        told.append("Your memory is paused.")
    if person.is_member:
        told.append(f"All of it: <{settings.PUBLIC_URL}{reverse('admin:my_memory')}>")
    return "\n\n".join(told)


def _forget(occasion: Occasion, words: str) -> str:
    asked = " ".join(words.lower().split())
    if not asked and occasion.content.quoted_id:
        count = remembering.erase_message(occasion, occasion.content.quoted_id)
    elif not any(map(str.isalnum, asked)):
        return (
            f"To have me erase something for good, send {occasion.command('forget WORDS')} with "
            f"words that are in it, or {occasion.command(f'forget {EVERYTHING}')}."
        )
    elif asked == EVERYTHING:
        what = "that you said in this room" if occasion.chat.is_room else "of your personal memory"
        confirming = occasion.command(f"forget {CONFIRMED}")
        return f"That erases all {what}, and cannot be undone. To go on, send {confirming}."
    else:
        count = _erase(occasion, None if asked == CONFIRMED else words)
    return (
        f"Erased, for good: {count:,} {'memory' if count == 1 else 'memories'}."
        if count
        else ("I found nothing of yours like that.")
    )


def _erase(occasion: Occasion, words: str | None) -> int:
    """In a room, only what they said there."""
    access, user_id = occasion.access, occasion.user_id
    if occasion.chat.is_room:
        holds = WordsAndNames(words, access.org.language) if words else None
        with org_transaction(access.org.id):
            said = list(remembering.said_in_room(occasion).values_list("public_id", "content"))
            given = remembering.tasks_given(occasion).values_list("id", "goal")
            task_ids = [i for i, goal in given if not holds or holds(goal)]
        count = remembering.erase_each(occasion, [i for i, t in said if not holds or holds(t)])
        return count + remembering.erase_tasks(occasion, task_ids)
    if words is None:
        return forget_own(on_behalf_of(access, user_id), None).count
    return forget(
        access, occasion.soul, Forgetting.of(query=words, user_id=user_id, apply=True)
    ).count


def _pause(occasion: Occasion, rest: str, *, paused: bool) -> str:
    set_pause(occasion.access, Pause.of(user_id=occasion.user_id, paused=paused))
    if paused:
        return f"I will remember nothing new of you until you send {occasion.command('resume')}."
    return "I am remembering again."


def _follow_ups(occasion: Occasion, rest: str) -> str:
    asked = re.fullmatch(r"(?i)(on|off)(?:\s+([0-9]{1,2})\s*-\s*([0-9]{1,2}))?(?:\s+(\S+))?", rest)
    if not asked:
        examples = map(occasion.command, ["followups on 9-17 Europe/Lisbon", "followups off"])
        return f"Send, for instance, {' or '.join(examples)}."
    switch, first, last, zone = asked.groups()
    change = OutreachChange.of(
        user_id=occasion.user_id,
        enabled=switch.lower() == "on",
        from_hour=first and int(first),
        until_hour=last and int(last),
        time_zone=zone,
    )
    now = change_outreach(occasion.access, occasion.soul, change)
    hours = f"from {now.from_hour}:00 to {now.until_hour}:00 ({as_words(now.time_zone)})"
    return f"I may follow up here on weekdays, {hours}." if now.enabled else "I will not follow up."


def _reviews(occasion: Occasion, rest: str) -> str:
    with org_transaction(occasion.arrival.org_id):
        waiting = notices.waiting_for(occasion.arrival.sender.person)
    return waiting.text if waiting else "Nothing waits for your review."


def _task(occasion: Occasion, goal: str) -> str:
    if not goal:
        return f"Say what to do: {occasion.command('task Sum up the open bugs')}."
    access, arrival = occasion.access, occasion.arrival
    with org_transaction(access.org.id):
        if not approvals.tasks_here(occasion).filter(reply_to=arrival.id).exists():
            new = NewTask.of(goal=goal, user_id=occasion.user_id)
            give_task(access, occasion.soul, new, room=occasion.party.room, reply_to=arrival.id)
    return "I am on it, and will report here."


def _tasks(occasion: Occasion, rest: str) -> str:
    with org_transaction(occasion.arrival.org_id):
        goals = list(approvals.tasks_here(occasion).values_list("goal", "status"))
    lines = [f"- {as_words(goal[:CHARACTERS_SHOWN])} ({status})" for goal, status in goals]
    return "\n".join(lines) or "You have no open task here."


def _cancel(occasion: Occasion, rest: str) -> str | None:
    """The task's own report says that it is cancelled."""
    with org_transaction(occasion.arrival.org_id):
        latest = approvals.tasks_here(occasion).first()
    if latest is None:
        return "You have no open task here."
    cancel_task(occasion.access, latest.id, occasion.user_id)
    return None


def _answer(occasion: Occasion, rest: str, *, approve: bool) -> str | None:
    return approvals.answer_in_words(occasion, approve=approve)


COMMANDS = {
    "help": Command(_help, "", ""),
    "link": Command(_link, "", "link this account to your login", is_personal=True),
    "memory": Command(_memory, "", "what I remember of you", is_personal=True),
    "forget": Command(_forget, "WORDS", "erase what of yours has those words"),
    "pause": Command(partial(_pause, paused=True), "", "stop remembering you"),
    "resume": Command(partial(_pause, paused=False), "", "start again"),
    "followups": Command(_follow_ups, "on", "let me write to you first", is_personal=True),
    "reviews": Command(_reviews, "", "what waits for your review", is_personal=True),
    "task": Command(_task, "GOAL", "have me work on something"),
    "tasks": Command(_tasks, "", "your open tasks"),
    "cancel": Command(_cancel, "", "cancel your latest task"),
    "approve": Command(partial(_answer, approve=True), "", ""),
    "deny": Command(partial(_answer, approve=False), "", ""),
}
