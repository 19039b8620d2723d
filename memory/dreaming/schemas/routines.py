"""Asking for, scheduling and reporting reflection, dreams and archiving."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, ConfigDict, Field, StrictBool, StrictInt

from memory.learning.models import Routine, Run
from orgs.schemas import Naming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Input, Label, Moment, Output

Scheduled = Literal[
    "reflect", "dream", "archive", "snapshot", "heartbeat", "consolidate", "follow_up"
]


class RunRequest(Naming):
    dry_run: StrictBool = Field(False, description="Report, but change nothing.")


class DreamRequest(RunRequest):
    since: Moment | None = Field(None, description="Every episode since then, dreamt or not.")
    archive: StrictBool = True
    synthesize: StrictBool = True


class Started(Output):
    job_id: UUID
    report_id: UUID


class ReportQuery(Naming, PageQuery):
    routine: Scheduled | None = None


class ReportSummary(Output):
    id: UUID
    routine: Routine
    trigger: Run.Trigger
    dry_run: bool
    created_at: datetime
    finished_at: datetime | None


class TopicCluster(Output):
    topic: str
    episode_ids: list[UUID]
    episode_count: int
    first_seen: datetime
    last_seen: datetime
    representative_content: str


class Procedure(Output):
    description: str
    source_episode_ids: list[UUID]
    confidence: float
    frequency: int


class GraphConsolidation(Output):
    merged_entities: list[list[str]]
    pruned_edges: int
    strengthened_edges: list[list[str]]


class EvolutionInsight(Output):
    trait: str
    direction: str
    evidence: str
    magnitude: float


class DreamReport(ReportSummary):
    dreamed_at: datetime
    episodes_reviewed: int
    topic_clusters: list[TopicCluster]
    detected_procedures: list[Procedure]
    behavioral_trends: list[str]
    archived_count: int
    deduplicated_count: int
    graph_consolidation: GraphConsolidation
    procedures_created: int
    evolution_insights: list[EvolutionInsight]
    proposal_ids: list[UUID] = Field(description="Those that the reader may review.")
    duration_ms: int


class Summary(Output):
    summary: str
    importance: int


class ReflectionReport(ReportSummary):
    episodes_reviewed: int
    themes: list[str]
    summaries: list[Summary]
    emotional_patterns: str
    self_insight: str
    model_outcomes: list[str] = Field(description="`waiting`, `used`, or why the model failed.")


class ArchiveReport(ReportSummary):
    archived_count: int


class Report(ReportSummary):
    """Made from the spaces that the reader may see, in the field named for its routine."""

    dream: DreamReport | None = None
    reflect: ReflectionReport | None = None
    archive: ArchiveReport | None = None


def _cron(line: str) -> str:
    try:
        if len(line.split()) == 5 and next(CronSim(line, datetime.now(UTC)), None):
            return " ".join(line.split())
    except (CronSimError, ValueError) as error:
        raise ValueError(f"Is not a cron line: {str(error).lower()}") from None
    raise ValueError("Must be five fields that name some time, such as `0 3 * * *`")


Cron = Annotated[Label, AfterValidator(_cron)]


class NewSchedule(Input):
    """With none of the three triggers, the routine runs only on request."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"routine": "dream", "cron": "0 3 * * *"}]}
    )

    routine: Scheduled
    soul: Label | None = Field(None, description="By default, every soul with none of its own.")
    cron: Cron | None = Field(None, description="In the org's time zone.")
    after_exchanges: Annotated[StrictInt, Field(ge=1, le=10**6)] | None = None
    idle_minutes: Annotated[StrictInt, Field(ge=1, le=10**6)] | None = None


class ScheduleChoice(Input):
    routine: Scheduled = "dream"
    soul: Label | None = None


class ScheduleOut(Output):
    routine: Scheduled
    soul_id: UUID | None
    soul_name: str | None
    cron: str | None
    explanation: str | None
    next_at: datetime | None
    after_exchanges: int | None
    idle_minutes: int | None


class Schedules(Output):
    results: list[ScheduleOut]
    next: None = None
