"""The tables of what a soul has learnt, as they travel in a `.soul` file.

A row names its memory, space, event or document by a number, and a speaker by their `user_id`, so
that the file holds none of this server's ids.
"""

from typing import Any

from django.db.models import Field, Model

from memory.learning.models import (
    Backlog,
    Claim,
    Edge,
    Evaluation,
    Event,
    EventEpisode,
    FieldValue,
    Insight,
    Mention,
    Reading,
    SelfImage,
    Skill,
)
from memory.models import Document, Source, Space

# Each with the way to its space. Those that others refer to come first.
TABLES: dict[str, tuple[type[Model], str]] = {
    "documents": (Document, "space"),
    "events": (Event, "space"),
    "event_episodes": (EventEpisode, "event__space"),
    "sources": (Source, "memory__space"),
    "claims": (Claim, "space_id"),
    "field_values": (FieldValue, "space_id"),
    "readings": (Reading, "space_id"),
    "mentions": (Mention, "space_id"),
    "edges": (Edge, "space_id"),
    "skills": (Skill, "space"),
    "self_images": (SelfImage, "space"),
    "insights": (Insight, "space"),
    "evaluations": (Evaluation, "space"),
    "backlogs": (Backlog, "space"),
}
NUMBERED = (Document, Event)
CURSORS = {"reached", "rebuilt_up_to"}


def target_of(field: "Field[Any, Any]") -> Any:
    """The model whose row this field names, if it names one."""
    if field.attname == "space_id":
        return Space
    return field.model if field.attname == "id" else field.related_model


def is_speaker(field: "Field[Any, Any]", value: Any) -> bool:
    is_node = (field.model, field.name) in {(Claim, "speaker"), (Edge, "source"), (Edge, "target")}
    return is_node and str(value).startswith("@")
