"""`knowledge-graph.jsonl`: entities with their observations, and relations, one to a line."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from memory.learning.language.names import NAMED, key_of
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.schemas import Label, Prose, explain

MOST_FACTS = 20_000
FAULTS_LISTED = 10

_TELLTALE = re.compile(r'"(?:entityType|relationType)"\s*:')
_OF_ITS_TYPES = re.compile(r'"type"\s*:\s*"(?:entity|relation)"')


def key_for(name: str) -> str:
    """As the graph's own key, but C, C++ and C# are three."""
    return key_of(name) + "".join(mark for mark in name if mark in "+#")


def _has_a_word(name: str) -> str:
    if not key_of(name):
        raise ValueError("Has no letter or digit")
    return name


Name = Annotated[Label, AfterValidator(_has_a_word)]


class Entity(BaseModel):
    type: Literal["entity"] = "entity"
    name: Name
    kind: Label = Field(NAMED, alias="entityType")
    observations: list[Prose] = []

    @model_validator(mode="before")
    @classmethod
    def _blank_means_omitted(cls, data: Any) -> Any:
        return (
            {k: v for k, v in data.items() if v not in (None, "")}
            if isinstance(data, dict)
            else data
        )


class Relation(BaseModel):
    type: Literal["relation"] = "relation"
    source: Name = Field(alias="from")
    target: Name = Field(alias="to")
    relation: Label = Field(alias="relationType")


_LINE: TypeAdapter[Entity | Relation] = TypeAdapter(
    Annotated[Entity | Relation, Field(discriminator="type")]
)


def is_knowledge_graph(text: str) -> bool:
    opening = text[:100_000]
    has_marks = _TELLTALE.search(opening) and _OF_ITS_TYPES.search(opening)
    return bool(has_marks) and '"content"' not in opening.partition("\n")[0][:200]


class Graph:
    """Entities are merged by name, and relations by their ends and type."""

    def __init__(self, text: str) -> None:
        self.entities: dict[str, Entity] = {}
        self.relations: dict[tuple[str, str, str], Relation] = {}
        self.faults: list[str] = []
        self._size = 0
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            if line.strip():
                self._read(number, line)
        if not (self.entities or self.relations):
            raise Invalid.field(
                "file", f"Has no entity or relation, one to a line. {self.faults[0]}"
            )
        for entity in self.entities.values():
            entity.observations = list(
                dict.fromkeys(filter(None, map(str.strip, entity.observations)))
            )

    def _read(self, number: int, line: str) -> None:
        try:
            found = _LINE.validate_json(line)
        except ValidationError as error:
            field, message = explain(error.errors()[0])
            cause = (
                f"{field.partition('.')[2]}: {message}"
                if "." in field
                else "Is no entity or relation."
            )
            self.faults.append(f"Line {number}: {cause}")
            found = None
        self._size += max(len(found.observations), 1) if isinstance(found, Entity) else 1
        if self._size > MOST_FACTS:
            raise TooLarge.field("file", f"Has over {MOST_FACTS:,} facts; import it in parts.")
        if isinstance(found, Relation):
            self.relations[key_for(found.source), found.relation, key_for(found.target)] = found
        elif found and (known := self.entities.setdefault(key_for(found.name), found)) is not found:
            known.observations += found.observations

    @property
    def warnings(self) -> list[str]:
        listed = " ".join(self.faults[:FAULTS_LISTED])
        return [f"Lines that were skipped: {len(self.faults):,}. {listed}"] * bool(self.faults)


def lines_of(items: Iterable[Entity | Relation]) -> Iterator[bytes]:
    for item in items:
        yield json.dumps(item.model_dump(by_alias=True), ensure_ascii=False).encode() + b"\n"
