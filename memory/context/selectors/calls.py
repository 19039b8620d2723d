"""Calls through the gateway. Auditors see that each was made; its receipt is for fewer."""

from uuid import UUID

from django.db.models import Q, QuerySet

from memory.context.models import Call
from memory.context.schemas.calls import OpenedCall
from memory.context.schemas.context import Receipt
from memory.models import Memory
from memory.read_log import note_ids_read
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from soulkeep.lib.errors import Forbidden, NotFound
from souls.selectors.souls import visible_souls


def visible_calls(access: Access) -> QuerySet[Call]:
    own = Q(person=access.member) if access.member else Q(actor=access.actor)
    calls = Call.objects.filter(Q() if access.may_audit else own, soul__in=visible_souls(access))
    return calls.select_related("soul").order_by("-created_at", "-id")


def may_open(access: Access, call: Call) -> bool:
    if access.member:
        is_for_nobody = call.person_id is None and call.actor.startswith("key:")
        return access.may_read_content and (
            call.person_id == access.member.id or (access.is_admin and is_for_nobody)
        )
    return call.actor == access.actor


@in_org
def open_call(access: Access, call_id: UUID) -> OpenedCall:
    call = visible_calls(access).filter(id=call_id).first()
    if call is None:
        raise NotFound("No such call.")
    if not may_open(access, call):
        raise Forbidden("A receipt is for the person whom the call served, and for its key.")
    view = open_view(access, str(call.soul_id), call.person.user_id if call.person else None)
    receipt = Receipt.model_validate(call.receipt)
    return OpenedCall.of(call, receipt=receipt, memories=texts_in(view, receipt))


def texts_in(view: View, receipt: Receipt) -> dict[UUID, str]:
    ids = [part.memory_id for part in [*receipt.included, *receipt.omitted] if part.memory_id]
    shown = Memory.objects.filter(view.once_true, space__in=view.spaces, public_id__in=ids)
    texts = dict(shown.values_list("public_id", "content"))
    note_ids_read(view.access, list(texts))
    return texts
