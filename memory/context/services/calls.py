"""Recording each context that was handed out, whether to the caller or to a model."""

import time
from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from memory.context.models import Call
from memory.context.schemas.context import Context, ContextRequest, Receipt
from memory.context.selectors.calls import stranger_digests
from memory.context.services.context import assemble_context
from memory.models import EPISODIC, Memory
from orgs.access import Access
from orgs.locks import lock_against_erasure
from orgs.screening import Screen
from orgs.selectors.access import on_behalf_of
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import insert
from souls.selectors.souls import access_soul


def serve_context(access: Access, reference: str, asked: ContextRequest) -> Context:
    """Assemble it, and keep its receipt."""
    started = time.monotonic()
    context, view, _ = assemble_context(access, reference, asked)
    with org_transaction(access.org.id):
        served = on_behalf_of(access, asked.user_id)
        lock_against_erasure(served, view.one_soul.id)
        record_call(
            access,
            # Looked up again under the lock, as it may just have been deleted.
            access_soul(served, str(view.one_soul.id)).id,
            asked,
            context.receipt,
            door=Call.Door.CONTEXT,
            status=200,
            milliseconds=round(1000 * (time.monotonic() - started)),
            tokens=context.receipt.tokens,
        )
    return context


def record_call(
    access: Access, soul_id: UUID, asked: ContextRequest, receipt: Receipt, **outcome: object
) -> None:
    """In the caller's transaction. `outcome` holds the columns that only the door knows."""
    person = on_behalf_of(access, asked.user_id).person
    is_stranger = asked.user_id is not None and person is None
    call = Call(
        id=receipt.id,
        org=access.org,
        soul_id=soul_id,
        person=person,
        stranger=stranger_digests(access, [str(asked.user_id)])[0] if is_stranger else "",
        conversation=Screen.lenient(access.org).value(asked.conversation or ""),
        actor=access.actor,
        key_id=access.key.id if access.key else None,
        used=sum(1 for part in receipt.included if part.memory_id),
        found=receipt.recalled,
        receipt=receipt.model_dump(mode="json", exclude={"id"}),
        **outcome,
    )
    insert([call])


def link_exchange(
    access: Access, receipt_id: UUID, user_id: str | None, written: Sequence[UUID]
) -> None:
    """Note which episode a call led to. The caller has just used the receipt, to write these.

    Someone who was new when they asked is known by now.
    """
    person = on_behalf_of(access, user_id).person
    theirs = Q(space__owner=person) | Q(subject=person) if person else Q(space__owner=None)
    episodes = Memory.objects.filter(theirs, public_id__in=written, layer=EPISODIC)
    if episode_id := episodes.order_by("id").values_list("public_id", flat=True).last():
        Call.objects.filter(id=receipt_id).update(episode_id=episode_id, person=person, stranger="")
