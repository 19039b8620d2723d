"""Every error leaves as an RFC 9457 problem document."""

import sys
from collections.abc import Sequence
from http import HTTPStatus

from django.http import HttpRequest, JsonResponse
from redis import RedisError
from rest_framework.exceptions import APIException

from soulkeep.lib.errors import FieldError, Refusal
from soulkeep.lib.failures import FAILED, foreseen_refusal
from soulkeep.lib.schemas import Output

MEDIA_TYPE = "application/problem+json"


class FieldProblem(Output):
    field: str
    message: str


class Problem(Output):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem]


def problem(status: int, detail: str, errors: Sequence[FieldError] = ()) -> JsonResponse:
    document = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        errors=[FieldProblem.of(error) for error in errors],
    )
    return JsonResponse(document.model_dump(), status=status, content_type=MEDIA_TYPE)


def refused(refusal: Refusal) -> JsonResponse:
    response = problem(refusal.status, refusal.detail, refusal.errors)
    for name, value in refusal.headers.items():
        response[name] = value
    return response


def handle_exception(error: Exception, context: object) -> JsonResponse | None:
    if isinstance(error, APIException):
        return problem(error.status_code, str(error.detail))
    return refused(refusal) if (refusal := foreseen_refusal(error)) else None


def bad_request(request: HttpRequest, exception: Exception) -> JsonResponse:
    return problem(400, "The request is malformed, or its Host is not in SOULKEEP_PUBLIC_URL.")


def not_found(request: HttpRequest, exception: Exception) -> JsonResponse:
    return problem(404, "No such route. Routes have no trailing slash; /api/docs lists them.")


def server_error(request: HttpRequest) -> JsonResponse:
    """For pages, and all else that is not REST. Django calls it while handling the error."""
    error = sys.exception()
    if isinstance(error, RedisError):  # Signing in needs it, to count attempts.
        return problem(503, "Redis could not serve this request; try again shortly.")
    return refused(refusal) if (refusal := foreseen_refusal(error)) else problem(500, FAILED)
