"""What a soul has made of its memories.

Every row lives in one space. One that holds words hangs from a memory that has those same words,
so whatever erases the words takes the row too.
"""

from memory.learning.models.engines import Engine, FurtherModel, TokenUse
from memory.learning.models.fields import FieldValue, SoulBrief
from memory.learning.models.growth import Evaluation, Event, EventEpisode, Insight, SelfImage, Skill
from memory.learning.models.knowledge import Claim, Edge, Heard, Meaning, Mention, Reading
from memory.learning.models.routines import Backlog, Finding, Part, Routine, Run, Schedule

__all__ = [
    "Backlog",
    "Claim",
    "Edge",
    "Engine",
    "Evaluation",
    "Event",
    "EventEpisode",
    "FieldValue",
    "Finding",
    "FurtherModel",
    "Heard",
    "Insight",
    "Meaning",
    "Mention",
    "Part",
    "Reading",
    "Routine",
    "Run",
    "Schedule",
    "SelfImage",
    "Skill",
    "SoulBrief",
    "TokenUse",
]
