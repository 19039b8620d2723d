"""A conversation's messages: the memories of one layer that share a space and a name."""

from collections import Counter
from collections.abc import Sequence
from uuid import UUID

from django.db.models import Count, Max, Min, QuerySet, Sum
from django.db.models.functions import Greatest

from memory.context.compaction import BYTES_PER_TOKEN, OPENING_CHARACTERS, Outline, compacted
from memory.context.schemas.conversations import DEFAULT_BUDGET, Described, Thread
from memory.models import TRANSCRIPT, Memory
from memory.schemas import Selection
from memory.selectors.spaces import View, open_view, served
from orgs.access import Access, in_org
from orgs.encryption.queries import FirstCharacters, Size
from soulkeep.lib.errors import Invalid

_TOKENS = Greatest(Size("content") / BYTES_PER_TOKEN, 1)


def messages_in(view: View) -> QuerySet[Memory]:
    """Of every conversation in view, oldest first."""
    messages = Memory.objects.filter(served(view, Selection(layer=TRANSCRIPT)))
    return messages.exclude(conversation="").order_by("occurred_at", "id")


def open_thread(access: Access, reference: str, thread: Thread) -> tuple[View, QuerySet[Memory]]:
    """Reads from the one space that a write to the same thread would go to."""
    view = open_view(access, reference, thread.user_id, company=thread.company)
    is_companys = bool(thread.company and not thread.user_id)
    scopes = {thread.scope} if thread.scope else set()
    if not (scopes or thread.user_id or is_companys or view.access.person):
        if not access.is_operator:
            raise Invalid.field("user_id", "A service key must give `user_id` or `scope`.")
        scopes = set(view.one_soul.scopes)
    owner_id = None if scopes or is_companys else view.access.person_id
    spaces = [s for s in view.spaces if s.owner_id == owner_id and set(s.scopes) == scopes]
    view = view.narrowed_to(spaces)
    return view, messages_in(view).filter(conversation=thread.conversation)


def totals_of(messages: QuerySet[Memory]) -> dict[str, int]:
    return messages.aggregate(total_messages=Count("id"), total_tokens=Sum(_TOKENS, default=0))


def outlines_of(messages: QuerySet[Memory]) -> list[Outline]:
    rows = messages.annotate(opening=FirstCharacters("content", OPENING_CHARACTERS), tokens=_TOKENS)
    return [Outline(*row) for row in rows.values_list("public_id", "speaker", "opening", "tokens")]


def by_id(messages: QuerySet[Memory], ids: Sequence[UUID]) -> dict[UUID, Memory]:
    found = messages.filter(public_id__in=ids).only("public_id", "speaker", "content")
    return {message.public_id: message for message in found}


@in_org
def describe(access: Access, reference: str, thread: Thread) -> Described:
    _, messages = open_thread(access, reference, thread)
    outlines = outlines_of(messages)
    nodes = compacted(outlines, DEFAULT_BUDGET, access.org.language)
    levels = Counter(str(node.level) for node in nodes if node.level != "verbatim")
    dates = messages.aggregate(first=Min("occurred_at"), last=Max("occurred_at"))
    return Described(
        total_messages=len(outlines),
        total_nodes=levels.total(),
        total_tokens=sum(outline.tokens for outline in outlines),
        compaction_stats=levels,
        date_range=[dates["first"], dates["last"]],
    )
