"""Refusals that a caller can act on.

Services raise these. REST turns one into a problem document, and a command into one sentence.
"""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import ClassVar, NamedTuple, Self

JUST_DELETED = "Something that this needs has just been deleted; nothing was changed."


class FieldError(NamedTuple):
    field: str
    message: str


class Refusal(Exception):
    status: ClassVar[HTTPStatus]
    headers: Mapping[str, str] = {}

    def __init__(self, detail: str, *, errors: Sequence[FieldError] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = errors

    @classmethod
    def field(cls, field: str, message: str) -> Self:
        return cls(f"{field}: {message}", errors=[FieldError(field, message)])


class Invalid(Refusal):
    status = HTTPStatus.BAD_REQUEST


class Unauthenticated(Refusal):
    status = HTTPStatus.UNAUTHORIZED
    headers = {"WWW-Authenticate": "Bearer"}


class Forbidden(Refusal):
    """Only for what the caller can already see; anything hidden is `NotFound`."""

    status = HTTPStatus.FORBIDDEN


class NotFound(Refusal):
    status = HTTPStatus.NOT_FOUND


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class Interrupted(Conflict):
    """Long work was stopped from outside, and may be started again."""


class Taken(Conflict):
    """A name that must be unique is another's."""


class OverQuota(Conflict):
    """Not `Throttled`, since waiting would not help."""


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class Unprocessable(Refusal):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class Throttled(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, detail: str, *, retry_after: int) -> None:
        super().__init__(detail)
        self.retry_after = retry_after
        self.headers = {"Retry-After": str(retry_after)}


class BadGateway(Refusal):
    status = HTTPStatus.BAD_GATEWAY


class GatewayTimeout(Refusal):
    status = HTTPStatus.GATEWAY_TIMEOUT


class Unavailable(Refusal):
    """The installation is at fault, not the request."""

    status = HTTPStatus.SERVICE_UNAVAILABLE
