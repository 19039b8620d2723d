"""`/scim/v2`: the key, the body, and refusals as SCIM words them."""

from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from pydantic_core import from_json

from orgs.models import ApiKey
from orgs.services.directory_users import provisioner
from soulkeep.api.authentication import admit, bearer_token
from soulkeep.lib.errors import Invalid, Taken, TooLarge
from soulkeep.lib.failures import foreseen_refusal
from soulkeep.lib.schemas import storable

MEDIA_TYPE = "application/scim+json"


class Unreadable(Invalid):
    """The body is not a JSON object."""


_KINDS = {Taken: "uniqueness", Invalid: "invalidValue", Unreadable: "invalidSyntax"}


@csrf_exempt
def serve(request: HttpRequest, resource: str) -> HttpResponse:
    try:
        access = provisioner(admit(bearer_token(request), ApiKey.Purpose.SCIM))
        # Its models are slow to build, and most servers never need them.
        response: HttpResponse = import_module("soulkeep.scim.routes").route(
            access, request, resource
        )
    except Exception as error:
        if (refusal := foreseen_refusal(error)) is None:
            raise
        return failure(refusal.status, refusal.detail, _KINDS.get(type(refusal)), **refusal.headers)
    return response


def answer(body: object, status: int = 200, **headers: str) -> HttpResponse:
    return JsonResponse(body, status=status, headers=headers, content_type=MEDIA_TYPE)


def failure(status: int, detail: str, kind: str | None = None, **headers: str) -> HttpResponse:
    body = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"], "status": str(int(status))}
    return answer(
        body | {"detail": detail} | ({"scimType": kind} if kind else {}), status, **headers
    )


def read_body(request: HttpRequest) -> dict[str, Any]:
    try:
        body = from_json(request.body, allow_inf_nan=False)
        _check_text(body)
    except RequestDataTooBig:
        most = settings.LIMITS.body_bytes
        raise TooLarge(f"The body is over {most:,} bytes (SOULKEEP_LIMIT_BODY_BYTES).") from None
    except ValueError as error:
        raise Unreadable(f"The body is not JSON that can be stored: {error}.") from None
    if not isinstance(body, dict):
        raise Unreadable("The body must be a JSON object.")
    return body


def _check_text(value: object) -> None:
    if isinstance(value, str):
        storable(value)
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _check_text(part)
