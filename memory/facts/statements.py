"""What a speaker said that will matter later, in the one shape that both readers give."""

from collections.abc import Mapping
from datetime import date
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator


class Kind(StrEnum):
    CIRCUMSTANCE = "circumstance"
    PREFERENCE = "preference"
    REQUEST = "request"
    PLAN = "plan"
    PROBLEM = "problem"
    PROMISE = "promise"


AGENT_PROMISED = "Agent promised: "

# A fact of these kinds is an open item.
ITEM_KINDS = (Kind.PROMISE, Kind.PROBLEM)


class Reader(StrEnum):
    RULE = "rule"
    CLASSIFIER = "classifier"
    MODEL = "model"


class Owner(StrEnum):
    AGENT = "agent"
    PERSON = "person"


class Status(StrEnum):
    OPEN = "open"
    DONE = "done"
    DROPPED = "dropped"


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


LENIENT = WrapValidator(_or_none)


class Details(BaseModel, frozen=True):
    """A fact's metadata. Any client may write metadata, so a value that does not fit is unset."""

    kind: Annotated[Kind | None, LENIENT] = None
    read_by: Annotated[Reader | None, LENIENT] = None
    attribute: Annotated[str | None, LENIENT] = None
    # Only a model's statement has one; any other is its own quotation.
    quotation: Annotated[str | None, LENIENT] = None
    # `company` or a name, if it is not about the person.
    about: Annotated[str | None, LENIENT] = None
    holds_from: Annotated[date | None, LENIENT] = None
    holds_until: Annotated[date | None, LENIENT] = None
    owner: Annotated[Owner | None, LENIENT] = None
    due: Annotated[date | None, LENIENT] = None
    status: Annotated[Status | None, LENIENT] = None
    closed_on: Annotated[date | None, LENIENT] = None

    @classmethod
    def of(cls, metadata: Mapping[str, object]) -> Self:
        return cls.model_validate(metadata)

    @property
    def metadata(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    @property
    def is_item(self) -> bool:
        return self.kind in ITEM_KINDS and self.status is not None

    @property
    def is_open(self) -> bool:
        return self.is_item and self.status == Status.OPEN

    def is_overdue(self, today: date) -> bool:
        return self.is_open and self.due is not None and self.due < today


def is_agents_promise(metadata: Mapping[str, object]) -> bool:
    return metadata.get("kind") == Kind.PROMISE and metadata.get("owner") != Owner.PERSON


def as_corrected(metadata: Mapping[str, object]) -> dict[str, object]:
    """A drawn fact's metadata, for a correction, which rests on nobody's quoted words."""
    if Details.of(metadata).read_by is None:
        return dict(metadata)
    return Details.of(metadata).model_dump(
        mode="json", include={"kind", "owner", "due", "status", "closed_on"}, exclude_none=True
    )


class Typed(NamedTuple):
    """What a rule read in a clause. Two of these can be compared exactly."""

    attribute: str
    value: str
    is_negated: bool = False
    is_firm: bool = True


class Statement(NamedTuple):
    text: str
    # The speaker's own words.
    quotation: str
    importance: int
    details: Details
    # If a rule read all of it.
    typed: Typed | None = None


def status_of(metadata: Mapping[str, Any]) -> Status | None:
    """Of a promise or a problem. A client's own metadata may have a `status` too."""
    is_item = metadata.get("kind") in list(ITEM_KINDS) and metadata.get("status") in list(Status)
    return Status(metadata["status"]) if is_item else None
