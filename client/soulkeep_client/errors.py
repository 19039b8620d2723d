"""What can go wrong, by type."""

from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
from pydantic import BaseModel, ValidationError


class SoulkeepError(Exception):
    """The base of every error of a request."""


class Unreachable(SoulkeepError):
    """No answer came. A write may have been carried out all the same."""


class UnexpectedAnswer(SoulkeepError):
    """Something answered with success, but not as Soulkeep does."""


class ApiError(SoulkeepError):
    """An answer with an error status. `fields` says what is wrong with each field at fault."""

    def __init__(
        self,
        detail: str,
        *,
        status: int = 0,
        fields: Mapping[str, str] | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.fields = dict(fields or {})
        self.retry_after = retry_after


class Invalid(ApiError):
    """400 or 422."""


class Unauthenticated(ApiError):
    """401: the key is wrong, expired or revoked."""


class Forbidden(ApiError):
    """403."""


class NotFound(ApiError):
    """404: it is missing, or hidden from this key."""


class Conflict(ApiError):
    """409."""


class TooLarge(ApiError):
    """413."""


class Throttled(ApiError):
    """429."""


class ServerError(ApiError):
    """500 and above."""


_BY_STATUS = {
    400: Invalid,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    422: Invalid,
    429: Throttled,
}


class _FieldProblem(BaseModel):
    field: str
    message: str


class _Problem(BaseModel):
    detail: str
    errors: list[_FieldProblem] = []


def error_of(response: httpx.Response) -> ApiError:
    status = response.status_code
    try:
        problem = _Problem.model_validate_json(response.content)
    except ValidationError:  # A proxy's own page, or a redirect.
        problem = _Problem(detail=f"The server answered {status} {response.reason_phrase}.")
    kind = ServerError if response.is_server_error else _BY_STATUS.get(status, ApiError)
    return kind(
        problem.detail,
        status=status,
        fields={error.field: error.message for error in problem.errors},
        retry_after=_seconds(response.headers.get("Retry-After", "")),
    )


def _seconds(retry_after: str) -> float | None:
    """The header holds a number of seconds, or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None
