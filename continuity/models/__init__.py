"""A soul's inner life.

A row that holds people's words lives in one space, and goes when a memory that they came from does.
"""

from continuity.models.gates import Gate, PinnedAssertion
from continuity.models.heartbeat import Beat, GrowthReport, Pulse
from continuity.models.people import FollowUp, Outreach, ReplyCheck
from continuity.models.spaces import Contradiction, Digest, Theme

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
