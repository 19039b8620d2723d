"""What a call needs of the database: before the model is asked, and after it has answered."""

import json
import math
import time
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from memory.answers.receipts import shown_in
from memory.answers.sources import Shown
from memory.context.assembly import Dialogue
from memory.context.messages import BYTES_IN_A_TOKEN, Message, tokens_in
from memory.context.models import Call
from memory.context.schemas.context import Receipt
from memory.context.services.calls import record_call
from memory.context.services.context import assemble_context
from memory.learning.schemas.learning import Circumstances
from memory.learning.transcripts import Turn, in_parts, turns_of
from memory.llm.budget import MOST_COUNTED, Reservation, reserve_tokens
from memory.llm.services import engine_of, note_good_answer
from memory.media.messages import NO_FILES, MessageFiles, read_files
from memory.observe import observe_turns, screened_turns
from memory.services.joining import join_ahead
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.gateway.answers import Answer
from soulkeep.gateway.requests import ChatRequest, with_one_system_message
from soulkeep.gateway.routing import NO_MODEL, NoModel, Routes
from soulkeep.lib.crypto import master_key, salted_digest
from soulkeep.lib.errors import OverQuota, Refusal
from soulkeep.lib.prepared import fetch
from soulkeep.lib.schemas import clipped
from souls.models import Soul
from souls.selectors.souls import require_changeable

OBSERVED, INCOMPLETE = "observed", "incomplete"
CLIENT_LEFT = 499
# A client that sends the same request again within this time is retrying it.
RETRY_WINDOW = timedelta(minutes=10)


@dataclass
class Prepared:
    access: Access
    request: ChatRequest
    soul_id: UUID
    dialogue: Dialogue
    receipt: Receipt
    routes: Routes
    # Less the model's name.
    body: dict[str, Any]
    reservation: Reservation
    shown: Shown
    is_checked: bool = False
    # What an answer cost that was thrown away as hollow.
    wasted_tokens: int = 0
    episode_id: UUID | None = None
    started: float = field(default_factory=time.monotonic)

    @property
    def id(self) -> UUID:
        return self.receipt.id

    @property
    def prompt_tokens(self) -> int:
        return prompt_tokens(self.request, self.receipt)

    @property
    def added_fields(self) -> set[str]:
        """Ours, which a call can do without."""
        return self.body.keys() & (
            {"user", "stream_options"} if self.request.lacks_usage else {"user"}
        )


def prepare(access: Access, body: object) -> Prepared:
    return prepare_request(access, ChatRequest.parse(body))


def prepare_request(access: Access, request: ChatRequest) -> Prepared:
    join_ahead(access, request.soul, request.asked)
    asked_at = timezone.now()
    context, view, dialogue = assemble_context(access, request.soul, request.asked)
    require_changeable(view.one_soul)
    engine = engine_of(access)
    if engine is None:
        raise NoModel(NO_MODEL)
    routes = Routes(access, engine, request)
    sent = request.passed_on | {"messages": with_one_system_message(context.messages)}
    if user_id := request.asked.user_id:  # The provider needs to tell people apart, not name them.
        sent["user"] = _digest(access, user_id)
        if sent.get("prompt_cache_key") == user_id:
            sent["prompt_cache_key"] = sent["user"]
    if request.lacks_usage:
        options = request.passed_on.get("stream_options") or {}
        sent["stream_options"] = options | {"include_usage": True}
    prompt = prompt_tokens(request, context.receipt)
    return Prepared(
        access,
        request,
        view.one_soul.id,
        dialogue,
        context.receipt,
        routes,
        sent,
        reserve_tokens(access, engine, prompt, needed=prompt),
        shown_in(context.receipt, asked_at),
        Soul.Feature.REPLY_CHECKS in view.one_soul.features
        if request.check is None
        else request.check,
    )


def conclude(call: Prepared, answer: Answer, *, status: int, error: str, was_sent: bool) -> None:
    """Observe the exchange if the model finished, and record the call either way."""
    access, asked = call.access, call.request.asked
    milliseconds = round(1000 * (time.monotonic() - call.started))
    digest = _digest(access, [access.actor, str(call.soul_id), asked.user_id, call.dialogue.so_far])
    # A client may hang up as soon as it has the last word.
    is_whole = status in {200, CLIENT_LEFT} and answer.is_finished and not answer.is_failed
    was_refused = not was_sent or (status >= 400 and not error)
    tokens = call.wasted_tokens + (
        0 if was_refused and not answer.tokens else cost_of(call, answer)
    )
    call.reservation.settle(tokens)
    files = _read_files(call, answer) if is_whole else NO_FILES
    with org_transaction(access.org.id):
        # So that of two twins, the second sees that the first was observed.
        fetch("SELECT pg_advisory_xact_lock(%s)", [int(digest[:15], 16)])
        observation, call.episode_id = (
            _observe(call, answer, digest, files) if is_whole else (INCOMPLETE, None)
        )
        evidence = "captured" if was_sent else "reconstructed"
        record_call(
            access,
            call.soul_id,
            asked,
            call.receipt.model_copy(update={"evidence": evidence}),
            request_digest=digest,
            model=call.routes.current.model,
            route=call.routes.current.name,
            route_reason=call.routes.current.reason,
            status=status,
            error=error or "upstream_error" * (answer.is_failed or status >= 400),
            milliseconds=milliseconds,
            tokens=min(tokens, MOST_COUNTED),
            observation=observation,
            episode_id=call.episode_id,
        )
    if is_whole:
        note_good_answer(access)


def cost_of(call: Prepared, answer: Answer) -> int:
    """As the model counted it, or else by its bytes."""
    return answer.tokens or sum(estimate_of(call, answer))


def estimate_of(call: Prepared, answer: Answer) -> tuple[int, int]:
    """The tokens that went in, and those that came out."""
    return call.prompt_tokens, math.ceil(answer.written_bytes / BYTES_IN_A_TOKEN)


def count_tokens(access: Access, body: object) -> int:
    """An estimate of what this request would send, with its context."""
    request = ChatRequest.parse(body)
    context, _, _ = assemble_context(access, request.soul, request.asked)
    return prompt_tokens(request, context.receipt)


def prompt_tokens(request: ChatRequest, receipt: Receipt) -> int:
    return receipt.tokens + tokens_in(json.dumps(request.passed_on))


def _read_files(call: Prepared, answer: Answer) -> MessageFiles:
    """Of the messages that will be observed. A refusal is met again there, and recorded."""
    asked = call.request.asked
    if (answer.calls_tools and answer.is_complete) or not (asked.user_id or call.access.person):
        return NO_FILES
    try:
        where, turns = Circumstances.of(user_id=asked.user_id), _latest(asked.messages)
        return read_files(call.access, str(call.soul_id), where, turns, may_repeat=False)
    except Refusal:
        return NO_FILES


def _observe(
    call: Prepared, answer: Answer, digest: str, files: MessageFiles
) -> tuple[str, UUID | None]:
    """What became of the exchange, and its episode. Half a reply is left out of that."""
    user_id, is_complete = call.request.asked.user_id, answer.is_complete
    if answer.calls_tools and is_complete:
        return "tool_call", None
    if not (user_id or call.access.person):
        return "no_person", None
    lately = Call.objects.filter(
        request_digest=digest, created_at__gt=timezone.now() - RETRY_WINDOW
    )
    if lately.filter(observation=OBSERVED).exists():
        return "repeat", None
    if not is_complete and lately.exclude(episode_id=None).exists():
        return INCOMPLETE, None
    try:
        with transaction.atomic():
            where = Circumstances.of(
                user_id=user_id,
                channel="gateway",
                conversation=call.request.conversation,
                metadata={} if is_complete else {INCOMPLETE: True},
            )
            reply = {"role": "assistant", "content": answer.text}
            latest = _latest([*call.request.asked.messages, reply])
            latest = [turn for turn in latest if call.request.keeps_results or turn.role != "tool"]
            # Before it is divided, which could hide a secret.
            turns = screened_turns(
                call.access, [turn for turn in latest if is_complete or turn.role != "assistant"]
            )
            # The caller has had their answer, so what is too long is kept in parts, not refused.
            for part in in_parts(turns, settings.LIMITS.text_bytes):
                observed = observe_turns(
                    call.access, str(call.soul_id), where, part, shown=call.shown, files=files
                )
    except OverQuota:
        return "over_quota", None
    except Refusal:  # A pause or a secret, say. The person still gets their answer.
        return "refused", None
    return OBSERVED if is_complete else INCOMPLETE, next(iter(observed.memory_ids), None)


def _latest(messages: list[Message]) -> list[Turn]:
    """Since the last answer, which an earlier call observed."""
    turns = turns_of(messages)
    answers = [
        n
        for n, (one, after) in enumerate(pairwise(turns), 1)
        if (one.role, after.role) == ("assistant", "user")
    ]
    return [
        turn._replace(text=clipped(turn.text, settings.LIMITS.body_bytes), user_id=None)
        for turn in turns[max(answers, default=0) :]
    ]


def _digest(access: Access, value: Any) -> str:
    return salted_digest(master_key("gateway"), [str(access.org.id), value])
