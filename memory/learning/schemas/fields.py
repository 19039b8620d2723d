"""What goes into and comes out of setting and reading the org's own fields."""

import json
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from memory.models import Memory
from orgs.schemas import CompanyNaming
from soulkeep.lib.schemas import Moment, Output, Text, not_blank, storable_json
from souls.briefs import MOST_FIELDS, FieldName

LONGEST_VALUE = 1000


def _as_text(value: object) -> object:
    return json.dumps(storable_json(value)) if isinstance(value, int | float) else value


def one_line(text: str) -> str:
    return " ".join(text.split())


GivenValue = Annotated[
    Text,
    Field(max_length=LONGEST_VALUE),
    AfterValidator(not_blank),
    AfterValidator(one_line),
    BeforeValidator(_as_text),
    WithJsonSchema({"anyOf": [{"type": kind} for kind in ("string", "number", "boolean")]}),
]


class NewValues(CompanyNaming):
    values: Annotated[
        dict[FieldName, GivenValue | None],
        Field(min_length=1, max_length=MOST_FIELDS, examples=[{"language": "German"}]),
    ] = Field(description="By each field's name. Each is kept as text, and null clears one.")
    occurred_at: Moment | None = Field(None, description="When it was said; by default, now.")


class FieldQuery(CompanyNaming):
    history: bool = Field(False, description="Also give every value that each field has had.")


class PastValue(Output):
    value: str
    memory_id: UUID
    state: Memory.State = Field(description="`retired` if it was cleared.")
    company: str | None = Field(description="If it is kept as a company's.")
    occurred_at: datetime
    ended_at: datetime | None


class FieldOut(Output):
    name: str
    description: str
    of_company: bool
    value: str | None = Field(description="Null if it has none.")
    memory_id: UUID | None
    company: str | None = Field(description="If the value is kept as a company's.")
    occurred_at: datetime | None
    history: list[PastValue] | None = Field(description="Oldest first, if it was asked for.")


class Fields(Output):
    fields: list[FieldOut]
