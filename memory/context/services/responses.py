"""Keeping a turn of the Responses API, so that a later request can go on from it.

A thread's turns are sealed under a secret that is only in their ids. So this server cannot read
them, and whoever can has already been sent them.
"""

import json
import re
import secrets
from datetime import timedelta
from typing import Any, NamedTuple, Self
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.answers.receipts import shown_in
from memory.context.models import Call, StoredResponse
from memory.context.schemas.context import Receipt
from memory.context.selectors.calls import calls_for
from memory.models import Memory
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.selectors.access import on_behalf_of
from soulkeep.lib.crypto import BrokenSeal, derive_key, seal, unseal
from soulkeep.lib.errors import Invalid, NotFound
from souls.selectors.souls import access_soul

Json = dict[str, Any]

KEPT_FOR = timedelta(days=30)
_ID = re.compile(r"resp_([0-9a-f]{32})([\w-]{24})", re.ASCII)
_GONE = "No such response. It may have expired, or gone with a memory that was erased."


class Thread(NamedTuple):
    id: UUID
    secret: str
    # The call that this turn goes on from, and all that was said up to its end.
    previous_id: UUID | None = None
    items: tuple[Json, ...] = ()

    @classmethod
    def begin(cls) -> Self:
        return cls(uuid4(), secrets.token_urlsafe(18))

    def response_id(self, call_id: UUID) -> str:
        return f"resp_{call_id.hex}{self.secret}"

    def sealed(self, turn: Json) -> bytes:
        return seal(json.dumps(turn).encode(), derive_key(self.secret, "responses"))

    def opened(self, row: StoredResponse) -> Json:
        try:
            turn: Json = json.loads(unseal(bytes(row.sealed), derive_key(self.secret, "responses")))
        except BrokenSeal:
            raise NotFound(_GONE) from None
        return turn


@in_org
def keep_response(
    access: Access, call_id: UUID, thread: Thread, items: list[Json], response: Json
) -> None:
    if (call := Call.objects.filter(id=call_id).first()) is None:
        return
    lock_against_erasure(access, call.soul_id)
    shown = shown_in(Receipt.model_validate(call.receipt), call.created_at).ids
    needed = {*shown, *filter(None, [call.episode_id])}
    if Memory.objects.filter(public_id__in=needed).count() == len(needed):
        StoredResponse.objects.create(
            org=access.org,
            call=call,
            thread=thread.id,
            previous_id=thread.previous_id,
            memory_ids=list(needed),
            sealed=thread.sealed({"input": items, "response": response}),
        )


@in_org
def resume_thread(access: Access, response_id: str) -> Thread:
    row, thread = _access_turn(access, response_id)
    rows = {each.call_id: each for each in StoredResponse.objects.filter(thread=row.thread)}
    turns, size, place = list[Json](), 0, thread.previous_id
    while place:
        if place not in rows:
            raise NotFound(_GONE)
        size += len(rows[place].sealed)
        if size > settings.LIMITS.body_bytes:
            raise Invalid.field("previous_response_id", "Its thread is too long; start another.")
        turns.append(thread.opened(rows[place]))
        place = rows[place].previous_id
    items = (item for turn in turns[::-1] for item in turn["input"] + turn["response"]["output"])
    return thread._replace(items=tuple(items))


@in_org
def require_same_party(access: Access, thread: Thread, soul: str, user_id: str | None) -> None:
    """Or one person's memory, in an earlier answer, would be learnt as another's."""
    if thread.previous_id:
        theirs = calls_for(on_behalf_of(access, user_id), user_id)
        same = Q(id=thread.previous_id, soul=access_soul(access, soul))
        if not Call.objects.filter(theirs, same).exists():
            raise Invalid.field("previous_response_id", "Was for another `model` or `user`.")


@in_org
def read_response(access: Access, response_id: str) -> Json:
    row, thread = _access_turn(access, response_id)
    response: Json = thread.opened(row)["response"]
    return response


@in_org
def delete_response(access: Access, response_id: str) -> None:
    _access_turn(access, response_id)[0].delete()


def drop_threads(turns: QuerySet[StoredResponse]) -> None:
    """Whole, since a later turn may repeat an earlier."""
    StoredResponse.objects.filter(thread__in=turns.values("thread")).delete()


@in_org
def prune_responses(access: Access) -> None:
    StoredResponse.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


def _access_turn(access: Access, response_id: str) -> tuple[StoredResponse, Thread]:
    if not (parts := _ID.fullmatch(response_id)):
        raise NotFound(_GONE)
    row = StoredResponse.objects.filter(call=UUID(parts[1]), call__actor=access.actor).first()
    if row is None:
        raise NotFound(_GONE)
    thread = Thread(row.thread, parts[2], row.call_id)
    thread.opened(row)
    return row, thread
