"""Calls for a context. Auditors see that each was made; its receipt is for fewer."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.answers.showing import text_of, with_answers
from memory.context.models import Call
from memory.context.schemas.calls import CallFilter, ListedCall, OpenedCall
from memory.context.schemas.context import Receipt
from memory.models import Memory
from memory.read_log import note_ids_read
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.models import Person
from orgs.selectors.access import on_behalf_of
from orgs.selectors.people import person_filtered_by
from orgs.services.erasure_list import sentence_digester
from soulkeep.lib.errors import Forbidden, NotFound
from soulkeep.lib.schemas import in_zone
from souls.selectors.souls import access_soul, visible_souls


def visible_calls(access: Access) -> QuerySet[Call]:
    own = Q(person=access.member) if access.member else Q(actor=access.actor)
    calls = Call.objects.filter(Q() if access.may_audit else own, soul__in=visible_souls(access))
    return calls.select_related("soul", "person").order_by("-created_at", "-id")


@in_org
def search_calls(access: Access, asked: CallFilter) -> QuerySet[Call]:
    calls, zone = visible_calls(access), access.org.zone
    if asked.user_id or asked.conversation:
        access.require_content()
    if asked.user_id:
        person = person_filtered_by(access, asked.user_id)
        calls = calls.filter(calls_for(replace(access, person=person), asked.user_id))
    narrowed = {
        "soul": asked.soul and access_soul(access, asked.soul),
        "conversation": asked.conversation,
        "created_at__gte": asked.since and in_zone(asked.since, zone),
        "created_at__lt": asked.until and in_zone(asked.until, zone),
    }
    return calls.filter(**{lookup: value for lookup, value in narrowed.items() if value})


def listed_call(access: Access, call: Call) -> ListedCall:
    person = call.person if access.may_read_content else None
    return ListedCall.of(call, user_id=person and person.user_id)


def stranger_digests(access: Access, user_ids: Iterable[str]) -> list[str]:
    """Reading creates nobody, so a person's first call knows them only by this."""
    keyed = sentence_digester(access)
    return [keyed(f"user_id:{user_id}") for user_id in user_ids]


@in_org
def made_for(access: Access, person: Person) -> Q:
    names = person.aliases.values_list("name", flat=True)
    return Q(person=person) | (Q(stranger__in=stranger_digests(access, names)) & ~Q(stranger=""))


def calls_for(served: Access, user_id: str | None) -> Q:
    """Those for the person now served, who may not exist yet; or for nobody, by this caller."""
    if served.person:
        return made_for(served, served.person)
    if user_id is not None:
        return Q(stranger__in=stranger_digests(served, [user_id]))
    return Q(person=None, stranger="", actor=served.actor)


@in_org
def access_receipt(access: Access, reference: str, receipt_id: UUID, user_id: str | None) -> Call:
    """The call, if it was to this soul for the person now served; or for nobody, by the caller.

    It says which memories were used, and not that the caller may still read them.
    """
    served = on_behalf_of(access, user_id)
    soul = access_soul(served, reference)
    served.require_content()
    call = Call.objects.filter(calls_for(served, user_id), soul=soul, id=receipt_id).first()
    if call is None:
        raise NotFound.field("receipt", "No such receipt.")
    return call


def user_served(access: Access, receipt_id: UUID) -> str | None:
    """Whom the caller named when it asked for this context, so that it need not say again."""
    own = Call.objects.filter(id=receipt_id, actor=access.actor)
    return own.values_list("person__user_id", flat=True).first()


def receipt_in(call: Call) -> Receipt:
    return Receipt.model_validate(call.receipt | {"id": call.id})


def memories_used(call: Call) -> list[UUID]:
    return [part.memory_id for part in receipt_in(call).included if part.memory_id]


def may_open(access: Access, call: Call) -> bool:
    if access.member:
        is_for_nobody = not (call.person_id or call.stranger) and call.actor.startswith("key:")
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
    receipt = receipt_in(call)
    return OpenedCall.of(call, receipt=receipt, memories=texts_in(view, receipt))


def texts_in(view: View, receipt: Receipt) -> dict[UUID, str]:
    ids = [part.memory_id for part in [*receipt.included, *receipt.omitted] if part.memory_id]
    shown = Memory.objects.filter(view.once_true, space__in=view.spaces, public_id__in=ids)
    texts = {memory.public_id: text_of(memory) for memory in with_answers(shown, view)}
    note_ids_read(view.access, list(texts))
    return texts
