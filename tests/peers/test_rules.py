"""The parts that need no database."""

import pytest

from governance.peers.cuts import lost_from
from governance.peers.envelopes import new_phrase, tidy_phrase
from governance.peers.messages import Body, Marks, Record
from memory.models import Memory


def test_a_phrase_has_128_bits():
    phrases = [new_phrase().replace("-", "") for _ in range(1000)]

    choices = 1
    for letters in zip(*phrases, strict=True):
        choices *= len(set(letters))
    assert choices == 2**128
    assert tidy_phrase(f" {(phrase := new_phrase()).upper()}\n") == phrase


@pytest.mark.parametrize(
    ("ours", "theirs", "lost"),
    [
        ("One. Two. Three.", "One. [redacted] Three.", {"Two."}),
        ("Ask Kim Lee now.", "Ask [redacted] now.", {"Kim Lee"}),
        ("A b. C d. E f.", "[redacted] [redacted] E f.", {"A b. C d."}),
        ("[redacted] Two. Three.", "[redacted] Two. [redacted]", {"Three."}),
        ("[redacted] Two. Three.", "One. Two. [redacted]", {"Three."}),
        ("One. [redacted]", "One. [redacted]", set()),
        ("One. [redacted]", "One. Two.", set()),
    ],
)
def test_what_a_peer_redacted_is_told_from_what_is_left(ours, theirs, lost):
    body = Body.model_construct(content=theirs, speaker="", entities=[])
    record = Record.model_construct(body=body, marks=Marks.model_construct(metadata={}))

    assert lost_from(Memory(content=ours), record) == lost
