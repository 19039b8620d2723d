from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from orgs.schemas import Naming
from soulkeep.lib.schemas import Identifier, Moment, Output


class Dated(Naming):
    as_of: Moment | None = Field(None, description="The edges that held then; by default, now.")
    history: bool = Field(False, description="Every edge, whenever it held.")


class GraphQuery(Dated):
    entity: Identifier | None = Field(None, description="Start from this name, or from `user`.")
    depth: Annotated[int, Field(ge=1, le=4)] = 1
    limit: Annotated[int, Field(ge=1, le=200, description="Nodes.")] = 50


class PathQuery(Dated):
    source: Identifier = "user"
    target: Identifier = "user"


class Node(Output):
    id: str
    name: str
    kind: str
    mentions: int


class EdgeOut(Output):
    source: str = Field(description="A node's id.")
    relation: str
    target: str
    valid_from: datetime
    valid_to: datetime | None
    memory_ids: list[UUID] = Field(description="Memories that say so.")


class Graph(Output):
    nodes: list[Node]
    edges: list[EdgeOut]
    is_complete: bool = Field(description="False if a limit cut the search short.")
