"""Both sides at work on the same memories, while exchanges die at any of their steps."""

import random
from itertools import count

import pytest

from governance.peers import calling, following, hosting, receiving
from soulkeep.lib.errors import Unavailable
from tests.peers.conftest import SALES

pytestmark = pytest.mark.journey

STEPS = [
    (calling, "call"),
    (hosting, "make_batch"),
    (following, "receive"),
    *((receiving, name) for name in ("store", "redact", "change_marks", "erase")),
]


def served(side):
    found = side.owner.get(f"{side.soul}/memories?limit=200")["results"]
    return {each["id"]: (each["content"], each["pinned"]) for each in found}


def dying(step, chance):
    def run(*arguments):
        done = step(*arguments)
        if chance.random() < 0.12:
            raise Unavailable("Killed.")
        return done

    return run


def act(side, chance, text, erased):
    memory_id = chance.choice([*served(side)][:3] or [None])
    match chance.randrange(7) if memory_id else 0:
        case 0 | 1:
            side.write(text, scope=SALES)
        case 2 | 3:
            side.correct(memory_id, text)
        case 4:
            side.change(memory_id, pinned=not served(side)[memory_id][1])
        case 5:
            side.change(memory_id, state="retired")
        case 6:
            side.forget(id=memory_id)
            erased.add(memory_id)


def test_they_agree_in_the_end_and_nothing_erased_returns(pairing, monkeypatch):
    host, follower = pair = pairing()
    chance, numbers, erased = random.Random(1), count(), {host: set(), follower: set()}

    with monkeypatch.context() as patched:
        for module, name in STEPS:
            patched.setattr(module, name, dying(getattr(module, name), chance))
        for _ in range(12):
            for side in [*pair] * 2:
                act(side, chance, f"Note {next(numbers)}.", erased[side])
            pair.exchange(breaks=None)
            assert all(erased[side].isdisjoint(served(side)) for side in pair)
    for verdict in ["approve", "reject"] * 5:
        pair.exchange()
        reviews = host.owner.get("reviews?status=pending")["results"]
        if not reviews and {side.state["state"] for side in pair} == {"in_step"}:
            break
        for review in reviews:
            host.owner.send("POST", f"reviews/{review['id']}/{verdict}")

    assert served(host) == served(follower)
    assert (erased[host] | erased[follower]).isdisjoint(served(host))
    assert [(side.verifies, side.state["state"]) for side in pair] == [(True, "in_step")] * 2
