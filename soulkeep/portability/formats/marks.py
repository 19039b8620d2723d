"""What Soulkeep adds to a `.soul` file, under the key `soulkeep`. Other readers ignore it."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from memory.media.types import EXTENSIONS
from memory.models import Memory
from memory.schemas import Scopes
from orgs.models import Reviewable
from orgs.schemas import CompanyName, ScopeName, TimeZone, UserId, Values
from soulkeep.lib.schemas import Label, Metadata, storable_json
from soulkeep.portability.formats.shapes import Count, Name, Percent, String, UtcTime
from souls.axioms import Axioms
from souls.briefs import Brief
from souls.models import Temper
from souls.rapport import Rapport

# A file is of version 2 only if it has a company's memory, which an older release would share.
VERSION = 2
# With a name, it stands for a company among scopes. No reader takes it for a scope of its own.
COMPANY = "soulkeep:company:"
Valence = Annotated[float, Field(ge=-1, le=1)]
Number = Annotated[Count, Field(description="A memory's place in the file, oldest first.")]


def _rapport(stored: dict[str, Any]) -> dict[str, Any]:
    return Rapport.model_validate(stored).model_dump(mode="json", exclude_unset=True)


def _media_type(name: str) -> str:
    if name not in EXTENSIONS:
        raise ValueError(f"Must be one of {', '.join(EXTENSIONS)}")
    return name


def company_among(scopes: Sequence[str]) -> str | None:
    return next((s.removeprefix(COMPANY) for s in scopes if s.startswith(COMPANY)), None)


class Mark(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, use_enum_values=True)


class FileMark(Mark):
    """Names the member `soulkeep/media/NUMBER.EXTENSION`. Versions of a memory share one."""

    number: Count
    type: Annotated[str, AfterValidator(_media_type)]
    read_by: Memory.Reader | None = None


class EntryMark(Mark):
    number: Number
    is_shared: bool = Field(False, description="`user_id` is then its subject, not its owner.")
    speaker: Name = ""
    conversation: Name = ""
    metadata: Metadata = {}
    visibility: Memory.Visibility | None = None
    sensitivity: Memory.Sensitivity = Memory.Sensitivity.NORMAL
    is_pinned: bool = False
    significance: float | None = None
    salience: float | None = None
    correction_reason: String = ""
    occurred_at: UtcTime | None = Field(None, description="Given where clocks went back.")
    recorded_at: UtcTime | None = None
    ended_at: UtcTime | None = None
    origin: Number | None = None
    replaces: Number | None = None
    overtaken_by: Number | None = None
    is_surely_overtaken: bool = Field(False, exclude_if=lambda is_sure: not is_sure)
    exchange: Number | None = None
    line: Number | None = None
    sources: list[Number] = []
    document: Count | None = None
    file: FileMark | None = Field(None, exclude_if=lambda file: file is None)


class TemperMark(Mark):
    mood: Temper.Mood = Temper.Mood.NEUTRAL
    valence: Valence = 0
    energy: Percent = 100
    social_battery: Percent = 100
    focus: Name = "medium"
    focus_override: Name = ""
    recent_interactions: list[UtcTime] = []
    human: String = ""
    rapport: Annotated[dict[str, Any], AfterValidator(_rapport)] = {}


class MutationMark(Mark):
    status: Reviewable.Status
    user_id: UserId | None = None
    old_value: Annotated[Any, AfterValidator(storable_json)]
    new_value: Annotated[Any, AfterValidator(storable_json)]
    decision_reason: String = ""
    decided_at: UtcTime | None = None
    evidence: list[Number] = []


class SpaceMark(Mark):
    user_id: UserId | None = None
    scopes: Scopes = []
    company_name: CompanyName | None = Field(
        None,
        description="Whose space it is; or beside `user_id`, that person's company.",
        exclude_if=lambda name: name is None,
    )


class AttachmentMark(Mark):
    is_held: bool
    people: list[UserId]


class SoulMark(Mark):
    version: Annotated[int, Field(ge=1, le=VERSION)] = 1
    time_zone: TimeZone | None = Field(None, description="Of the times that have no offset.")
    scope: ScopeName | None = None
    template: Name = ""
    skills: Values = []
    axioms: Axioms = []
    seed_domains: dict[Label, Values] = {}
    brief: Brief | None = Field(None, exclude_if=lambda brief: brief is None)
    valence: Valence = 0
    human: String | None = Field(None, description="The soul's own, if the file has a person's.")
    spaces: list[SpaceMark] = Field([], description="Numbered by their order here.")
    attachment: AttachmentMark | None = None
