"""A soul's inner life.

A row that holds people's words lives in one space, and goes when a memory that they came from does.
"""

from memory.inner_life.models.gates import Gate, PinnedAssertion
from memory.inner_life.models.heartbeat import Beat, GrowthReport, Pulse
from memory.inner_life.models.people import FollowUp, Outreach, ReplyCheck
from memory.inner_life.models.spaces import Contradiction, Digest, Theme

__all__ = [
    "Beat",
    "Contradiction",
    "Digest",
    "FollowUp",
    "Gate",
    "GrowthReport",
    "Outreach",
    "PinnedAssertion",
    "Pulse",
    "ReplyCheck",
    "Theme",
]
