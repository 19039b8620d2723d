"""A client for a Soulkeep server.

with Soulkeep("https://souls.example.com", key) as keep:
    soul = keep.birth("Aria")
    soul.remember("Prefers green tea.", user_id="maya")
    soul.recall("tea", user_id="maya")
"""

from soulkeep_client.asynchronous import AsyncSoul, AsyncSoulkeep
from soulkeep_client.errors import (
    ApiError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    ServerError,
    SoulkeepError,
    Throttled,
    TooLarge,
    Unauthenticated,
    UnexpectedAnswer,
    Unreachable,
)
from soulkeep_client.results import (
    CheckedReply,
    Citation,
    Claim,
    Context,
    Document,
    Feedback,
    Forgotten,
    Memory,
    Observed,
    Recalled,
    SoulInfo,
    Source,
    Step,
    Task,
)
from soulkeep_client.retries import Retries
from soulkeep_client.synchronous import Soul, Soulkeep
from soulkeep_client.version import __version__

__all__ = [
    "ApiError",
    "AsyncSoul",
    "AsyncSoulkeep",
    "CheckedReply",
    "Citation",
    "Claim",
    "Conflict",
    "Context",
    "Document",
    "Feedback",
    "Forbidden",
    "Forgotten",
    "Invalid",
    "Memory",
    "NotFound",
    "Observed",
    "Recalled",
    "Retries",
    "ServerError",
    "Soul",
    "SoulInfo",
    "Soulkeep",
    "SoulkeepError",
    "Source",
    "Step",
    "Task",
    "Throttled",
    "TooLarge",
    "Unauthenticated",
    "UnexpectedAnswer",
    "Unreachable",
    "__version__",
]
