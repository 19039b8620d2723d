"""The JSON Schemas of the files, made from the shapes that read them."""

from typing import Any

from pydantic import TypeAdapter

from memory.schemas import NewMemory
from soulkeep.portability.formats import a2a, chains, soul, soulspec, tavern
from soulkeep.portability.formats.differences import Json

FILES: dict[str, Any] = {
    soul.SOUL: soul.SoulDocument,
    soul.MANIFEST: soul.Manifest,
    soul.CORE: soul.Core,
    "memory/LAYER.json": list[soul.Entry],
    soul.CUSTOM_LAYERS: dict[str, list[soul.Entry]],
    soul.GRAPH: soul.Graph,
    soul.SELF_MODEL: soul.SelfModel,
    soul.EVENTS: list[soul.GeneralEvent],
    soul.ARCHIVES: list[soul.ArchiveRecord],
    chains.chain_name(1): chains.Chain,
    soul.BROUGHT: soul.Brought,
    "SoulSpec's soul.json": soulspec.Config,
    "TavernAI card": tavern.Card,
    "A2A card": a2a.AgentCard,
    "A line of memories": NewMemory,
}


def json_schemas() -> Json:
    shapes = [(name, "validation", TypeAdapter(shape)) for name, shape in FILES.items()]
    files, shared = TypeAdapter.json_schemas(shapes)  # type: ignore[arg-type]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": {name: schema for (name, _), schema in files.items()},
        **shared,
    }
