"""What an agent was shown: as a receipt says, or as far as a search can tell."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from memory.answers.sources import NOTHING, Shown
from memory.context.schemas.context import Receipt
from memory.context.selectors.calls import access_receipt, receipt_in
from memory.recall.search import search_in
from memory.schemas import RecallQuery
from memory.selectors.spaces import open_view
from orgs.access import Access
from orgs.schemas import CompanyNaming
from soulkeep.lib.schemas import clipped

SEARCHED = 10


def shown_in(receipt: Receipt, at: datetime) -> Shown:
    """An exchange that was left out because the messages hold it was shown all the same."""
    parts = [*receipt.included, *(p for p in receipt.omitted if p.reason == "in_dialogue")]
    ids = [i for part in parts for i in (part.memory_id, part.answer_id) if i]
    has_dialogue = any(part.kind == "dialogue" for part in receipt.included)
    return Shown(list(dict.fromkeys(ids)), at, has_dialogue)


def shown_by_receipt(
    access: Access, reference: str, receipt_id: UUID | None, user_id: str | None
) -> Shown:
    if receipt_id is None:
        return NOTHING
    call = access_receipt(access, reference, receipt_id, user_id)
    return shown_in(receipt_in(call), call.created_at - timedelta(milliseconds=call.milliseconds))


def shown_by_search(access: Access, reference: str, whom: CompanyNaming, *texts: str) -> Shown:
    """For an agent that recalls by itself, and so has no receipt: what it would have found."""
    view = open_view(access, reference, whom.user_id, company=whom.company)
    queries = filter(None, (clipped(text, settings.LIMITS.query_bytes).strip() for text in texts))
    found = [m for q in queries for m in search_in(view, RecallQuery.of(query=q, limit=SEARCHED))]
    ids = [i for memory in found for i in (memory.id, memory.answer_id) if i]
    return Shown(list(dict.fromkeys(ids)), timezone.now(), has_dialogue=True)
