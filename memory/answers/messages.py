"""An agent's message in a conversation that is kept word for word. It hangs as an answer does."""

from uuid import UUID

from django.utils import timezone

from memory.answers.keeping import keep_words
from memory.answers.receipts import shown_by_receipt
from memory.answers.sources import sources_of
from memory.models import TRANSCRIPT, Memory
from memory.schemas import NewMemory
from memory.services.remember import draft
from memory.services.spaces import place
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from soulkeep.lib.errors import Conflict
from souls.selectors.souls import writable_soul


@in_org
def remember_reply(
    access: Access, reference: str, item: NewMemory, receipt_id: UUID | None
) -> Memory:
    soul = writable_soul(access, reference)
    shown = shown_by_receipt(access, reference, receipt_id, item.user_id)
    shown = shown.compared_with("", item.content)
    [placement] = place(access, soul, [item])
    message = draft(access, item, placement, now=timezone.now())
    sources = sources_of(message.space, _asked(message), item.content, shown, access.org.language)
    if sources is None:
        raise Conflict("A memory in that context has since been erased, so the reply was not kept.")
    with Writing(access, soul) as writing:
        if sources:
            keep_words(writing, message, sources)
        else:
            writing.add([message], Origin.PERSON)
    return message


def _asked(reply: Memory) -> str:
    thread = Memory.objects.filter(space=reply.space, conversation=reply.conversation)
    messages = thread.exclude(conversation="").filter(layer=TRANSCRIPT)
    last = messages.order_by("occurred_at", "id").last()
    return last.content if last and last.speaker != reply.speaker else ""
