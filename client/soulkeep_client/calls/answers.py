"""What a model is told, and what is made of its answer."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from soulkeep_client.results import (
    CheckedReply,
    Context,
    Feedback,
    Result,
)
from soulkeep_client.wire import Call, post


class _Prompt(Result):
    prompt: str


def prompt(soul_id: str, /, *, user_id: str | None = None, **fields: Any) -> Call[str]:
    """The system prompt for talking to this person."""
    return Call(
        "GET",
        f"souls/{soul_id}/prompt",
        lambda body: _Prompt.model_validate_json(body).prompt,
        fields | {"user_id": user_id},
    )


def context(
    soul_id: str,
    /,
    messages: Sequence[Mapping[str, Any]],
    *,
    user_id: str | None = None,
    company: str | None = None,
    max_tokens: int | None = None,
    mode: Literal["work", "daily", "crisis"] | None = None,
    audience: Sequence[str] | None = None,
    conversation: str | None = None,
    **fields: Any,
) -> Call[Context]:
    """The messages with persona and memory put in, ready to send to a model; and a receipt."""
    return post(
        f"souls/{soul_id}/context",
        Context.model_validate_json,
        messages=messages,
        user_id=user_id,
        company=company,
        max_tokens=max_tokens,
        mode=mode,
        audience=audience,
        conversation=conversation,
        **fields,
    )


def check_reply(
    soul_id: str,
    /,
    reply: str,
    *,
    user_id: str | None = None,
    company: str | None = None,
    user_input: str | None = None,
    audience: Sequence[str] | None = None,
    **fields: Any,
) -> Call[CheckedReply]:
    """Hold a reply's claims about the past against what this person may recall."""
    return post(
        f"souls/{soul_id}/check-reply",
        CheckedReply.model_validate_json,
        reply=reply,
        user_id=user_id,
        company=company,
        user_input=user_input,
        audience=audience,
        **fields,
    )


def feedback(
    soul_id: str,
    /,
    rating: Literal["up", "down"],
    *,
    receipt: str | None = None,
    memory_id: str | None = None,
    user_id: str | None = None,
    comment: str | None = None,
    **fields: Any,
) -> Call[Feedback]:
    """Rate an answer, by the `id` in its context's receipt, or else one memory."""
    return post(
        f"souls/{soul_id}/feedback",
        Feedback.model_validate_json,
        rating=rating,
        receipt=receipt,
        memory_id=memory_id,
        user_id=user_id,
        comment=comment,
        **fields,
    )
