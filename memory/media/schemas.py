"""What goes into and comes out of the media services."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from memory.models import DEFAULT_DOMAIN, MEDIA, Memory
from memory.schemas import SENSITIVITY, Layer, MemoryOut, Scopes
from orgs.schemas import CompanyNaming
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Label, Metadata, Moment, Prose


def _from_a_form(value: object) -> object:
    try:
        return load_json(value.encode()) if isinstance(value, str) else value
    except Invalid:
        raise ValueError("Must be a JSON object") from None


class NewMedia(CompanyNaming):
    caption: Prose = Field("", description="It comes before the words that are found.")
    scope: Scopes = Field([], description="Share with this scope; `user_id` is then the subject.")
    layer: Layer = MEDIA
    domain: Label = DEFAULT_DOMAIN
    importance: Annotated[int, Field(ge=1, le=10)] = 5
    occurred_at: Moment | None = Field(None, description="By default, now.")
    speaker: Label | None = None
    conversation: Label | None = None
    visibility: Memory.Visibility = Memory.Visibility.PUBLIC
    sensitivity: Memory.Sensitivity = Field(Memory.Sensitivity.NORMAL, description=SENSITIVITY)
    metadata: Annotated[Metadata, BeforeValidator(_from_a_form)] = {}


class StoredMedia(MemoryOut):
    text: str = Field(description="The words that were found, without the caption.")
    warnings: list[str] = Field(description="Such as that it could not be read, and why.")
