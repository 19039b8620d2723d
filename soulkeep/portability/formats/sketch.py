"""What the simpler formats can say of a soul. Each is read into, and written from, one of these."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memory.learning.levels import skill_key
from memory.models import PROCEDURAL, SEMANTIC
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats import soul
from soulkeep.portability.formats.differences import Json


class Slot(NamedTuple):
    """A field of some format that is kept as a memory, and found again by its prefix."""

    prefix: str
    layer: str
    importance: int

    def holding(self, text: str) -> Json:
        return {
            "type": self.layer,
            "content": self.prefix + text,
            "importance": self.importance,
            "visibility": "public",
        }


@dataclass
class Sketch:
    name: Any
    did: Any = ""
    archetype: Any = ""
    role: Any = ""
    origin_story: Any = ""
    prime_directive: Any = ""
    values: Any = field(default_factory=list)
    persona: Any = ""
    dna: Json = field(default_factory=dict)
    skills: list[Json] = field(default_factory=list)
    memories: list[Json] = field(default_factory=list)
    mark: Json = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def members(self) -> dict[str, bytes]:
        """As a `.soul` file, whose reader then judges the values."""
        identity = {
            "name": self.name,
            "core_values": self.values,
            **{
                n: getattr(self, n)
                for n in ("did", "archetype", "role", "origin_story", "prime_directive")
            },
        }
        document = {
            "identity": identity,
            "dna": self.dna,
            "core_memory": {"persona": self.persona or f"I am {self.name}."},
            "evolution": {"immutable_traits": ["core_values"]},
            "lifecycle": "active",
            "skills": self.skills,
            "soulkeep": self.mark,
        }
        lists = {
            f"memory/{layer}.json": encoded([m for m in self.memories if m["type"] == layer])
            for layer in (SEMANTIC, PROCEDURAL)
        }
        return {soul.SOUL: encoded(document), **lists}

    def text_in(self, slot: Slot) -> str:
        found = (m["content"] for m in self.memories if m["content"].startswith(slot.prefix))
        return str(next(found, "")).removeprefix(slot.prefix)


def named_skill(name: str) -> Json:
    return {"id": skill_key(name), "name": name}
