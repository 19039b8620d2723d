"""What a soul has made of its memories.

Every row lives in one space. One that holds words hangs from a memory that has those same words,
so whatever erases the words takes the row too.
"""

from cognition.models.engines import Engine, TokenUse
from cognition.models.growth import Evaluation, Event, EventEpisode, Insight, SelfImage, Skill
from cognition.models.knowledge import Claim, Edge, Mention
from cognition.models.routines import Backlog, Finding, Part, Routine, Run, Schedule

__all__ = [
    "Backlog",
    "Claim",
    "Edge",
    "Engine",
    "Evaluation",
    "Event",
    "EventEpisode",
    "Finding",
    "Insight",
    "Mention",
    "Part",
    "Routine",
    "Run",
    "Schedule",
    "SelfImage",
    "Skill",
    "TokenUse",
]
