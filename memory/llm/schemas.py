from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, StrictInt, model_validator

from memory.learning.models import Engine
from memory.learning.models.engines import LEARNING_PERCENT
from soulkeep.lib.schemas import Input, Label, Output, Verbatim

Address = Annotated[
    Annotated[Verbatim, Field(max_length=2000)] | None,
    Field(description="Its base address; by default, the provider's own."),
]
Key = Annotated[
    Annotated[Verbatim, Field(max_length=2000, pattern=r"^[!-~]+$")] | None,
    Field(description="The stored one is kept only while provider and address stay the same."),
]


class NewEngine(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"provider": "anthropic", "model": "claude-haiku-4-5"}]}
    )

    provider: Engine.Provider
    model: Label | None = None
    work_model: Label | None = Field(None, description="For gateway requests routed to `work`.")
    url: Address = None
    api_key: Key = None
    daily_tokens: Annotated[StrictInt, Field(ge=0, le=10**12)] = 1_000_000
    learning_percent: Annotated[StrictInt, Field(ge=0, le=100)] = Field(
        LEARNING_PERCENT, description="The share of `daily_tokens` that no caller can spend."
    )
    reads_files: StrictBool = Field(
        True, description="Send it the pictures and sounds that this server cannot read."
    )

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.provider != Engine.Provider.HOOK and not self.model:
            raise ValueError("Give `model`, by the provider's name for it")
        return self


class NewModel(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "fast", "provider": "openai", "model": "gpt-5"}]}
    )

    name: Label = Field(description="For `soulkeep_model`. One with this name is replaced.")
    provider: Literal["openai", "anthropic", "gemini"]
    model: Label
    url: Address = None
    api_key: Key = None
    is_fallback: StrictBool = Field(False, description="Asked when the chosen model fails.")


class ModelOut(Output):
    id: UUID
    name: str
    provider: Engine.Provider
    model: str
    url: str
    has_key: bool
    is_fallback: bool


class EngineOut(Output):
    provider: Engine.Provider
    model: str
    work_model: str
    url: str
    has_key: bool
    models: list[ModelOut] = Field(description="Further ones. Fallbacks are asked in this order.")
    daily_tokens: int
    learning_percent: int
    reads_files: bool
    tokens_today: int
    last_error: str
    last_error_at: datetime | None
    last_success_at: datetime | None
    statements: dict[str, int] = Field(
        description="In 30 days: how many were `believed`, and how many turned down, by reason."
    )
    exchanges_queued: int
    exchanges_unread: int = Field(description="Earlier ones, which `read-earlier` would queue.")


class EngineInUse(Output):
    engine: EngineOut | None


class QueuedExchanges(Output):
    exchanges: int
