"""The base of every input and output shape.

A service takes an `Input`, so REST, commands and files are all held to the same rules.
"""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime, tzinfo
from functools import reduce
from operator import getitem
from typing import Annotated, Any, Generic, Self, TypeVar
from uuid import UUID

from django.conf import settings
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from soulkeep.lib.errors import FieldError, Invalid

_SURROGATE = re.compile("[\ud800-\udfff]")
_REPORTED_ERRORS = 20
_PLAINER_MESSAGES = {
    "extra_forbidden": "Unknown field.",
    "missing": "This field is required.",
    "model_type": "Must be an object with named fields.",
    "string_unicode": "Is not valid Unicode.",
}


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_means_omitted(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        return {key: value for key, value in data.items() if value is not None or key not in known}

    @classmethod
    def parse(cls, data: object) -> Self:
        """Validate `data`, or raise `Invalid` naming each field at fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            errors = [explain(details) for details in error.errors()[:_REPORTED_ERRORS]]
            field, message = errors[0]
            raise Invalid(f"{field}: {message}" if field else message, errors=errors) from None

    @classmethod
    def read(cls, data: object) -> Self:
        """As `parse`, for what a person wrote in a file."""
        return cls.parse(as_meant(cls, data))

    @classmethod
    def of(cls, **fields: object) -> Self:
        return cls.parse(fields)


class Output(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )

    @classmethod
    def of(cls, source: object, /, **extra: object) -> Self:
        """Read the fields from the attributes of `source`, except those given as `extra`."""
        read = {name: getattr(source, name) for name in cls.model_fields if name not in extra}
        return cls.model_validate(read | extra)


Item = TypeVar("Item")


class Page(Output, Generic[Item]):
    results: list[Item]
    next: str | None = Field(description="The address of the next page, if there is one.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__}Page"


def as_meant(shape: type[BaseModel], data: Any, context: object = None) -> Any:
    """With the quoted numbers and capitalised choices that `shape` refuses put right."""
    try:
        shape.model_validate(data, context=context)
    except ValidationError as error:
        data = deepcopy(data)
        for fault in error.errors():
            with suppress(LookupError, TypeError, ValueError):
                *parents, last = fault["loc"]
                holder = reduce(getitem, parents, data)
                holder[last] = _MEANINGS[fault["type"]](holder[last])
    return data


def _whole_number(value: object) -> int:
    if not isinstance(value, str | float) or not (number := float(value)).is_integer():
        raise ValueError
    return int(number)


_MEANINGS: dict[str, Callable[[Any], object]] = {
    "int_type": _whole_number,
    "float_type": lambda text: float(str.strip(text)),
    "bool_type": lambda text: {"true": True, "yes": True, "false": False, "no": False}[
        str.lower(text)
    ],
    **dict.fromkeys(["literal_error", "enum"], lambda text: str.lower(text).strip()),
}


def explain(details: ErrorDetails) -> FieldError:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in details["loc"])
    message = _PLAINER_MESSAGES.get(details["type"], details["msg"].removeprefix("Value error, "))
    return FieldError(path.removeprefix(".")[:200], message.removesuffix(".") + ".")


def is_storable(text: str) -> bool:
    return "\0" not in text and not _SURROGATE.search(text)


def clipped(text: str, most_bytes: int) -> str:
    """For text that is only passing through, and must not be refused for its length or a NUL."""
    return (
        text[:most_bytes]
        .replace("\0", " ")
        .encode(errors="ignore")[:most_bytes]
        .decode(errors="ignore")
    )


def storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("Contains a NUL character (U+0000), which cannot be stored")
    if _SURROGATE.search(text):
        raise ValueError("Is not valid Unicode")
    return text


def storable_json(value: Any, depth: int = 1) -> Any:
    deepest = settings.LIMITS.metadata_depth
    if isinstance(value, dict | list):
        if depth > deepest:
            raise ValueError(f"Is over {deepest} levels deep (SOULKEEP_LIMIT_METADATA_DEPTH)")
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            storable_json(part, depth + 1)
    elif isinstance(value, str):
        storable(value)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("Holds a number that is not finite")
    return value


def _json_bytes(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("Must not be blank")
    return text


def limited(limit: str, unit: str, measure: Callable[[Any], int]) -> Callable[[Any], Any]:
    """A validator that holds a value to one of `settings.LIMITS`, and names it on refusal."""

    def check(value: Any) -> Any:
        allowed, size = getattr(settings.LIMITS, limit), measure(value)
        if size > allowed:
            name = f"SOULKEEP_LIMIT_{limit.upper()}"
            raise ValueError(f"Has {size:,} {unit}; the limit is {allowed:,} ({name})")
        return value

    return check


def bytes_limited(limit: str) -> AfterValidator:
    return AfterValidator(limited(limit, "bytes", lambda text: len(text.encode())))


def as_uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Read a time that has no offset as a time in `zone`."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _one_line(text: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("Must be one line, without control characters")
    return unicodedata.normalize("NFC", text)


def _local_time(value: object) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError("Must be an ISO 8601 time, such as 2026-03-01T09:30:00Z") from None
    # A time at either end of the calendar overflows when it changes zone.
    if not 1000 <= moment.year <= 9000:
        raise ValueError("The year must be between 1000 and 9000")
    return moment


def _iso_time(value: object) -> datetime:
    moment = _local_time(value)
    # PostgreSQL refuses some offsets that ISO 8601 allows.
    return moment.astimezone(UTC) if moment.tzinfo else moment


# Every text in an `Input` is held to the org's policy on secrets, unless its type has this mark:
# it names someone, is only looked for, or is meant to be a credential.
NOT_SCREENED = object()

Text = Annotated[str, Field(strict=True), AfterValidator(storable)]
Verbatim = Annotated[Text, NOT_SCREENED]
Prose = Annotated[Text, bytes_limited("text_bytes")]
Label = Annotated[
    str,
    StringConstraints(strict=True, strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(storable),
    AfterValidator(_one_line),
]
Identifier = Annotated[Label, NOT_SCREENED]
Moment = Annotated[datetime, BeforeValidator(_iso_time)]
# Keeps its offset, for when "yesterday" must be reckoned where it was said.
LocalMoment = Annotated[datetime, BeforeValidator(_local_time)]
Metadata = Annotated[
    dict[str, Any],
    AfterValidator(storable_json),
    AfterValidator(limited("metadata_bytes", "bytes", _json_bytes)),
]
