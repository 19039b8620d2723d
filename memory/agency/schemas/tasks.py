import json
import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, StrictInt, model_validator

from memory.agency.models import Step, Task
from memory.agency.sealing import opened
from memory.dreaming.schemas.routines import Cron
from orgs.schemas import Naming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Moment, Output, Prose

TaskStatus = Literal["scheduled", "queued", "running", "waiting", "done", "failed", "cancelled"]
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")


class NewTask(Naming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"goal": "Sum up the open bugs."}]})

    goal: Prose
    at: Moment | None = Field(None, description="Start it then, and not now.")
    cron: Cron | None = Field(
        None, description="Start it at each of these times, in the org's zone."
    )
    max_steps: Annotated[StrictInt, Field(ge=1, le=200)] = Field(
        20, description="Each call to the model or to a tool is one."
    )
    max_tokens: Annotated[StrictInt, Field(ge=1, le=10**7)] = 200_000
    max_seconds: Annotated[StrictInt, Field(ge=1, le=7200)] = Field(
        600, description="Of work; waiting for an approval does not count."
    )

    @model_validator(mode="after")
    def _has_one_time(self) -> Self:
        if self.at and self.cron:
            raise ValueError("Give `at` or `cron`, not both")
        return self


class TaskFilter(PageQuery, Naming):
    status: TaskStatus | None = None


class TaskDecision(Naming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"step": 2, "approve": False}]})

    step: Annotated[StrictInt, Field(ge=1, le=10**6)] = Field(
        description="The `number` of the step that you were shown."
    )
    approve: StrictBool


class StepOut(Output):
    number: int
    kind: Literal["model", "tool"]
    status: Literal["waiting", "ready", "running", "done", "failed", "denied", "unknown"]
    tool_name: str
    asks_because: Literal["", "ask_first", "private_memory", "may_repeat"]
    arguments: dict[str, Any] | None = Field(description="Kept until the task ends.")
    created_at: datetime

    @classmethod
    def of_step(cls, step: Step) -> Self:
        return cls.of(step, arguments=opened(step.sealed).get("arguments"))

    @property
    def written_arguments(self) -> str:
        """For whoever approves. What cannot be seen could carry anything out, so it is spelt."""
        return "".join(
            json.dumps(each)[1:-1]
            if _VARIATION_SELECTOR.match(each) or not (each.isprintable() or each == "\n")
            else each
            for each in json.dumps(self.arguments, indent=2, ensure_ascii=False)
        )


class TaskOut(Output):
    id: UUID
    soul_id: UUID
    goal: str
    status: TaskStatus
    result: str
    error: str
    cron: str
    due_at: datetime | None
    schedule_id: UUID | None
    tokens: int
    receipt_id: UUID | None
    created_at: datetime
    finished_at: datetime | None
    steps: list[StepOut]

    @classmethod
    def of_task(cls, task: Task) -> Self:
        return cls.of(task, steps=list(map(StepOut.of_step, task.steps.all())))
