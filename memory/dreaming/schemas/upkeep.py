from typing import Annotated, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, StrictInt, model_validator

from orgs.schemas import Naming
from soulkeep.lib.schemas import Output


class Health(Output):
    soul: str
    tiers: dict[str, int]
    graph_nodes: int
    skills: int
    eval_history: int
    bond_strength: float
    duplicates: int
    low_importance: int
    stale_evals: int
    orphan_nodes: int
    issues: list[str]
    healthy: bool


class Tending(Naming):
    shared: StrictBool = Field(
        False, description="The shared memory that the caller may write, and not the person's."
    )


class Cleanup(Tending):
    apply: StrictBool = Field(False, description="Without it, nothing changes.")
    dedup: StrictBool = True
    stale_evals: StrictBool = True
    orphan_nodes: StrictBool = True
    low_importance: Annotated[StrictInt, Field(ge=0, le=10)] = Field(
        0, description="Also erase episodes and facts of at most this importance."
    )


class CleanupAction(Output):
    action: str
    tier: str
    count: int


class Cleaned(Output):
    status: str = Field(description="`dry_run`, `clean` or `cleaned`.")
    total_items: int
    removed: int = Field(description="With what was drawn from them.")
    actions: list[CleanupAction]


class Repair(Tending):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reset_energy": True}]})

    reset_energy: StrictBool = False
    reset_bond: StrictBool = False
    rebuild_graph: StrictBool = False
    clear_evals: StrictBool = False
    clear_skills: StrictBool = False
    clear_procedural: StrictBool = False

    @property
    def asked(self) -> list[str]:
        return [name for name, value in self if value and name not in Tending.model_fields]

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not self.asked:
            raise ValueError("Name at least one repair, such as `reset_energy`")
        return self


class Repaired(Output):
    repairs: list[str]
    job_id: UUID | None = Field(description="For a graph that is being rebuilt.")
