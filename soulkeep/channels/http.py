"""The webhook: check the signature, store the events, and only then answer."""

from uuid import UUID

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, QueryDict
from django.views.decorators.csrf import csrf_exempt
from pydantic_core import from_json

from memory.channels.models import Channel
from memory.channels.services.inbox import receive
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.channels.adapters import adapter_of
from soulkeep.channels.adapters.base import Json
from soulkeep.lib import logs
from soulkeep.lib.errors import Invalid, TooLarge, Unauthenticated
from soulkeep.lib.failures import foreseen_refusal

# Also for a channel that does not exist.
UNSIGNED = "The request is not signed by this channel's service."


@csrf_exempt
def serve(request: HttpRequest, org_id: UUID, channel_id: UUID) -> HttpResponse:
    try:
        return _as_text(_take(request, org_id, channel_id))
    except Exception as error:
        if (refusal := foreseen_refusal(error)) is None:
            raise
        return _as_text(refusal.detail, refusal.status)


def _take(request: HttpRequest, org_id: UUID, channel_id: UUID) -> str:
    with org_transaction(org_id):
        channel = Channel.objects.filter(id=channel_id, listens=False).select_related("org").first()
    if channel is None:
        raise Unauthenticated(UNSIGNED)
    logs.note(org_id=org_id)
    adapter = adapter_of(channel)
    if request.method == "GET" and (challenge := adapter.challenge_in_query(request.GET.dict())):
        return challenge
    if request.method != "POST" or not adapter.is_signed(request.headers, _body_of(request)):
        raise Unauthenticated(UNSIGNED)
    payload = _payload_of(request)
    receive(Access.operator(channel.org), channel, adapter.events_in(payload))
    return adapter.challenge_in(payload) or ""


def _body_of(request: HttpRequest) -> bytes:
    try:
        return request.body
    except RequestDataTooBig:
        most = settings.LIMITS.body_bytes
        raise TooLarge(f"The body is over {most:,} bytes (SOULKEEP_LIMIT_BODY_BYTES).") from None


def _payload_of(request: HttpRequest) -> Json:
    """Slack sends a button's press as a form."""
    is_form = request.content_type == "application/x-www-form-urlencoded"
    try:
        payload = from_json(
            QueryDict(request.body).get("payload", "{}") if is_form else request.body
        )
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise Invalid("The body must be a JSON object.")
    return payload


def _as_text(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(text, status=status, content_type="text/plain; charset=utf-8")
