"""Every error leaves as an RFC 9457 problem document."""

import logging
import sys
from collections.abc import Sequence
from http import HTTPStatus

from django.db import IntegrityError, InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse
from psycopg.errors import ForeignKeyViolation
from redis import RedisError
from rest_framework.exceptions import APIException

from soulkeep.lib.errors import JUST_DELETED, FieldError, Refusal, Throttled
from soulkeep.lib.schemas import Output

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
NO_DATABASE = "The database could not serve this request; try again shortly."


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
    response = JsonResponse(document.model_dump(), status=status, content_type=MEDIA_TYPE)
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def handle_exception(error: Exception, context: object) -> JsonResponse | None:
    match error:
        case IntegrityError(__cause__=ForeignKeyViolation()):
            return problem(HTTPStatus.CONFLICT, JUST_DELETED)
        case Refusal():
            response = problem(error.status, error.detail, error.errors)
            if isinstance(error, Throttled):
                response["Retry-After"] = str(error.retry_after)
            return response
        case APIException():
            return problem(error.status_code, str(error.detail))
        case OperationalError() | InterfaceError():
            # Its class names the SQLSTATE; its message may quote memory text.
            logger.error("The database failed a request: %s", type(error.__cause__).__name__)
            return problem(503, NO_DATABASE)
    return None


def bad_request(request: HttpRequest, exception: Exception) -> JsonResponse:
    return problem(400, "The request is malformed, or its Host is not in SOULKEEP_PUBLIC_URL.")


def not_found(request: HttpRequest, exception: Exception) -> JsonResponse:
    return problem(404, "No such route. Routes have no trailing slash; /api/docs lists them.")


def server_error(request: HttpRequest) -> JsonResponse:
    """For pages, and all else that is not REST. Django calls it while handling the error."""
    match sys.exception():
        case OperationalError() | InterfaceError():
            return problem(503, NO_DATABASE)
        case RedisError():  # Signing in needs it, to count attempts.
            return problem(503, "Redis could not serve this request; try again shortly.")
    return problem(500, "The server failed; its log has the cause.")
