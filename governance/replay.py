"""The scopes, members and souls that a journal's events add up to. No database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from orgs.scopes import node_of


@dataclass
class Replay:
    scopes: dict[str, bool] = field(default_factory=dict)
    # A role, and a level for each scope granted.
    members: dict[str, tuple[str, Mapping[str, str]]] = field(default_factory=dict)
    # Its scopes, and whether it is retired.
    souls: dict[str, tuple[list[str], bool]] = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)

    def apply(self, action: str, scope: list[str], payload: dict[str, Any]) -> None:
        match action:
            case "scope.created":
                self.scopes[node_of(payload["scope"])] = True
            case "user.joined" | "user.changed":
                grants = {grant["scope"]: grant["level"] for grant in payload["grants"]}
                self.members[payload["person"]] = (payload["role"], grants)
            case "user.left":
                self.members.pop(payload["person"], None)
            case "soul.deleted":
                self.souls.pop(payload["soul"], None)
                self.deleted.add(payload["soul"])
            case "agent.spawned" | "agent.retired":
                self.souls[payload["soul"]] = (scope, action == "agent.retired")

    def differences(self, tables: "Replay") -> Iterator[str]:
        for kind in ("scope", "member", "soul"):
            told, found = getattr(self, f"{kind}s"), getattr(tables, f"{kind}s")
            for key in sorted(told.keys() | found.keys()):
                if key not in told:
                    yield f"The {kind} {key} exists, but is not in the journal."
                elif key not in found:
                    yield f"The {kind} {key} is in the journal, but is missing."
                elif told[key] != found[key]:
                    yield f"The {kind} {key} is not as the journal left it."
