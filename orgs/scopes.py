"""The rules of the scope tree, with no database.

A scope is a node (`org:sales`) or a subtree (`org:sales:*`, the node and all below it).
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from anyascii import anyascii

ROOT = "org"
SUBTREE = ":*"
WHOLE_ORG = ROOT + SUBTREE
# Each room in a chat app has a scope below this. It stands apart from the rest of the tree: a grant
# on one opens nothing above it, and of those who hold the whole org only its managers reach them.
ROOMS = ROOT + ":_rooms"
GRAMMAR = re.compile(r"org(:[a-z0-9_-]+)*(:\*)?")


class Level(StrEnum):
    READ = "read"
    WRITE = "write"
    MANAGE = "manage"

    @property
    def rank(self) -> int:
        return list(Level).index(self)


def node_of(scope: str) -> str:
    return scope.removesuffix(SUBTREE)


def lineage(scope: str) -> list[str]:
    """The nodes from the root down to this scope's own."""
    segments = node_of(scope).split(":")
    return [":".join(segments[:depth]) for depth in range(1, len(segments) + 1)]


def is_within(scope: str, node: str) -> bool:
    return node in lineage(scope)


def is_of_a_room(scope: str) -> bool:
    return f"{scope}:".startswith(f"{ROOMS}:")


def moved(scope: str, source: str, target: str) -> str:
    """What a scope is called once the node `source` has become `target`."""
    return target + scope.removeprefix(source) if is_within(scope, source) else scope


def segment_for(display_name: str) -> str:
    """A part of a scope's name, from words in any script. Empty if they have no letter or digit."""
    return "-".join(re.findall(r"[a-z0-9_]+", anyascii(display_name).lower().replace("'", "")))


def covering(scopes: Iterable[str]) -> set[str]:
    """Every scope that covers one of these: itself, and each subtree that it lies in."""
    return {
        cover for scope in scopes for cover in (scope, *(node + SUBTREE for node in lineage(scope)))
    }


def parse_grants(text: str | None) -> list[dict[str, str | None]]:
    """Grants as people write them: `org:sales:*, org:hr=read`."""
    items = re.findall(r"([^\s,;|=]+)(?:\s*=\s*([^\s,;|]*))?", (text or "").lower())
    return [{"scope": scope, "level": level or None} for scope, level in items]


def placed_in(scopes: Iterable[str]) -> dict[str, Any]:
    """The fields of a `Scoped` row."""
    ordered = sorted(set(scopes))
    return {"scopes": ordered, "covered_by": sorted(covering(ordered))}


@dataclass(frozen=True)
class Grants:
    """One holder's rights, by scope."""

    levels: Mapping[str, Level]

    def covers(self, scope: str, need: Level) -> bool:
        covers = covering([scope])
        if self.stops_at_rooms and is_of_a_room(scope):
            covers.discard(WHOLE_ORG)
        held = (self.levels[cover] for cover in covers if cover in self.levels)
        return any(level.rank >= need.rank for level in held)

    def reads(self, scope: str) -> bool:
        """A grant covers the scope, or the scope is a subtree within which there is a grant."""
        return self.covers(scope, Level.READ) or scope in self.above

    @property
    def above(self) -> set[str]:
        """The subtrees within which there is a grant."""
        return covering(scope for scope in self.levels if not is_of_a_room(scope))

    @property
    def stops_at_rooms(self) -> bool:
        return self.levels.get(WHOLE_ORG, Level.MANAGE) != Level.MANAGE


NO_GRANTS = Grants({})
EVERY_GRANT = Grants({WHOLE_ORG: Level.MANAGE})
