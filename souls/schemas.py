"""What goes into and comes out of the soul services."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, StrictFloat, StrictInt, model_validator

from orgs.oversight_schemas import ReviewableOut
from orgs.schemas import AnchorVerdict, Naming, ScopeName, Values, Verdict
from soulkeep.lib.schemas import Input, Label, Output, Prose, not_blank, storable_json
from souls.briefs import Brief
from souls.dna import Biorhythms, Communication, Dna, Personality
from souls.models import ROOT_ROLE, Soul
from souls.rapport import Aftereffect
from souls.traits import all_traits, is_among

Change = Annotated[StrictFloat, Field(ge=-100, le=100)]


def _not_root(role: str) -> str:
    if role.lower() == ROOT_ROLE:
        raise ValueError("Only the org's governance soul has the role `root`")
    return role


class Blueprint(Input):
    """All that a soul is born from. A role template and a birth config are each one of these."""

    name: Annotated[Label, Field(examples=["Aria"])]
    archetype: Label | None = None
    role: Annotated[Label, AfterValidator(_not_root)] | None = None
    personality: Prose = Field("", description="In words; becomes the origin story.")
    prime_directive: Prose = ""
    values: Values = []
    ocean: Personality = Personality()
    communication: Communication = Communication()
    biorhythms: Biorhythms = Biorhythms()
    persona: Prose = Field(
        "", description="`{name}` stands for the name. By default, `personality`."
    )
    scope: ScopeName | None = Field(None, description="By default the template's, or `org:*`.")
    skills: Values = []
    seed_domains: Annotated[dict[Label, Values], Field(max_length=50)] = {}
    core_memories: Annotated[
        list[Annotated[Prose, AfterValidator(not_blank)]], Field(max_length=100)
    ] = Field([], description="Stored in the soul's scope as semantic memories of importance 9.")
    standing_rules: Annotated[
        list[Annotated[Prose, AfterValidator(not_blank)]], Field(max_length=20)
    ] = Field(
        [],
        description=(
            "Core memories that also join the prime directive, and so are in the prompt of "
            "everyone whom it serves, customers too."
        ),
    )
    brief: Brief = Field(Brief(), description="What to remember, and the org's own fields.")

    @property
    def directive(self) -> str:
        rules = [f"- {rule}" for rule in self.standing_rules]
        return "\n".join(filter(None, [self.prime_directive, *rules]))

    @property
    def first_memories(self) -> list[str]:
        return [*self.standing_rules, *self.core_memories]

    def stated(self) -> dict[str, Any]:
        """The fields that were given, without the defaults."""
        return self.model_dump(include=set(Blueprint.model_fields), exclude_unset=True)


def merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Overlay one level deep, so that setting one trait keeps the other four."""
    merged = dict(base)
    for name, value in overrides.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = base[name] | value if both_mappings else value
    return merged


class NewSoul(Blueprint):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "Aria", "template": "arrow"}]}
    )

    template: Label | None = Field(None, description="Supplies whatever is not given here.")


class NewTemplate(Input):
    source: Annotated[Prose, Field(description="YAML.", examples=["name: Scout\nrole: research\n"])]


class CoreEdit(Naming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"persona": "I help the team."}]})

    persona: Prose | None = None
    human: Prose | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.persona is None and self.human is None:
            raise ValueError("Give `persona`, `human` or both")
        return self


class NewMutation(Naming):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"trait": "communication.warmth", "value": "high", "reason": "Asked for."}]
        }
    )

    trait: Label = Field(description="A dotted path into the DNA, or a field such as `persona`.")
    value: Annotated[Any, AfterValidator(storable_json)]
    reason: Annotated[Prose, AfterValidator(not_blank)]
    evidence: Annotated[list[UUID], Field(max_length=50)] = Field([], description="Memories' ids.")


def _trait_or_group(name: str) -> str:
    if not any(is_among(trait, [name]) for trait in all_traits()):
        raise ValueError("Must be a trait, or a group of them such as `personality`")
    return name


class EvolutionChange(Input):
    mode: Soul.Evolution | None = None
    immutable_traits: (
        Annotated[list[Annotated[Label, AfterValidator(_trait_or_group)]], Field(max_length=50)]
        | None
    ) = None


class Rollback(Input):
    version: Annotated[StrictInt, Field(ge=1, le=10**9, examples=[1])]
    reason: Prose = ""


class Comparison(Input):
    old: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        None, description="By default, the one before."
    )
    new: Annotated[int, Field(ge=1, le=10**9)] | None = Field(
        None, description="By default, the latest."
    )


class MutationOut(ReviewableOut):
    soul_id: UUID
    trait: str
    old_value: Any
    new_value: Any
    evidence: list[UUID]


class EvolutionOut(Output):
    mode: Soul.Evolution
    immutable_traits: list[str]

    @classmethod
    def of_soul(cls, soul: Soul) -> Self:
        return cls.of(soul, mode=soul.evolution_mode)


class EvolutionOutcome(EvolutionOut):
    proposals: list[MutationOut] = Field(description="Changes that wait for a second approver.")


class Difference(Output):
    trait: str
    old: Any
    new: Any


class Diff(Output):
    old: int
    new: int
    changes: list[Difference]


class CoreMemory(Output):
    persona: str
    human: str


class CoreOutcome(CoreMemory):
    proposals: list[MutationOut] = Field(description="Changes that wait for review.")


class StateOut(Output):
    mood: Soul.Mood
    energy: float
    focus: str
    focus_override: str | None
    social_battery: float
    lifecycle: Soul.Lifecycle


class Feeling(Naming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"mood": "curious"}]})

    mood: Soul.Mood | None = None
    energy: Change | None = Field(None, description="Added to the energy; may be negative.")
    focus: Literal["low", "medium", "high", "max", "auto"] | None = Field(
        None, description="Held at this level until `auto`."
    )

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.mood is None and self.energy is None and self.focus is None:
            raise ValueError("Give `mood`, `energy` or `focus`")
        return self


class BondChange(Naming):
    strengthen: Change = Field(description="A negative amount weakens it.", examples=[5.0])


class BondOut(Output):
    user_id: str | None
    bond_strength: float
    interaction_count: int
    bonded_at: datetime | None


class RapportOut(Output):
    warmth: float = Field(description="Each is from 0 to 120, and settles at 60.")
    trust: float
    patience: float
    aftereffect: Aftereffect
    tone: str = Field(description="What a context now says of it, if anything.")


class SoulSummary(Output):
    id: UUID
    did: str
    name: str
    archetype: str
    role: str
    scope: str
    template: str
    lifecycle: Soul.Lifecycle
    version: int
    created_at: datetime


class Skill(Output):
    name: str
    level: int = 1


class SoulOut(SoulSummary):
    origin_story: str
    prime_directive: str
    core_values: list[str]
    axioms: list[str] = Field(description="Empty for an auditor.")
    features: list[Soul.Feature]
    dna: Dna
    skills: list[Skill]
    state: StateOut
    evolution: EvolutionOut
    core_memory: CoreMemory | None = Field(description="Null for an auditor.")

    @classmethod
    def of_soul(cls, soul: Soul, state: StateOut, core_memory: CoreMemory | None) -> Self:
        skills = [Skill(name=name) for name in soul.skills]
        return cls.of(
            soul,
            skills=skills,
            axioms=soul.axioms if core_memory else [],
            state=state,
            evolution=EvolutionOut.of_soul(soul),
            core_memory=core_memory,
        )


class VersionOut(Output):
    number: int
    change: str
    actor: str
    created_at: datetime
    snapshot: dict[str, Any]


class SegmentVerdict(Verdict):
    is_intact: bool = Field(description="It is as it was when it came in.")


class Verification(Verdict):
    segments: list[SegmentVerdict] = Field(description="Imported chains that ours follows, if any.")
    soul: str
    did: str
    signers: list[str]
    time_span_seconds: float | None
    memories_checked: int
    anchor: AnchorVerdict | None = None


class ChainEntryOut(Output):
    seq: int
    timestamp: datetime
    actor_did: str
    action: str
    payload: dict[str, Any]
    payload_hash: str
    prev_hash: str
    public_key: str
    signature: str


class TemplateOut(Output):
    slug: str
    origin: Literal["built-in", "org"]
    name: str
    archetype: str | None
    role: str | None
    scope: str | None
    source: str


class TemplateList(Output):
    results: list[TemplateOut]
    next: None = None
