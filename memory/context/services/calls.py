"""Recording each context that was handed out, whether to the caller or to a model."""

import time
from uuid import UUID

from memory.context.budget import PINNED
from memory.context.models import Call
from memory.context.schemas.context import Context, ContextRequest, Receipt
from memory.context.selectors.calls import stranger_digests
from memory.context.services.context import assemble_context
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
    recalled = [p for p in [*receipt.included, *receipt.omitted] if p.memory_id]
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
        found=sum(1 for part in recalled if part.kind != PINNED),
        receipt=receipt.model_dump(mode="json", exclude={"id"}),
        **outcome,
    )
    insert([call])
