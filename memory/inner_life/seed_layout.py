"""Fitting a soul into a seed, and checking that what must survive has. No database."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from memory.inner_life.seed_file import (
    CORE,
    MOST_BYTES,
    TARGET_BYTES,
    WARNING_BYTES,
    Entry,
    Seed,
    pairs,
)
from memory.inner_life.wording import shortened
from soulkeep.lib.errors import Conflict
from souls.axioms import LONGEST_BYTES
from souls.traits import AXIOMS, Snapshot

MOST_LINES = 29
LINE_BYTES = 200
# Bytes for each core memory, and for the whole seed. The first pair that fits is used.
CORE_ROOM = [
    *((each, WARNING_BYTES) for each in (2000, 400, 200)),
    *((each, MOST_BYTES) for each in (200, 100, 50)),
]
# Says that KERN holds the soul's values, because it has no axioms.
VALUES_IN_KERN = "values"
# Given up in this order, if the core memories need the room.
_DISPENSABLE = ("VORSCHLAG", "DREAMS", "SHADOW", "INTERESTS", "GROWTH")


class Fitted(NamedTuple):
    text: str
    # How many of the entries that were offered, after the core, are in it.
    kept: int
    warnings: list[str]


def identity_seed(soul: Snapshot, *, creator: str, born: date) -> Seed:
    """The blocks that are the same for every reader."""
    axioms = soul.get(AXIOMS)
    kern = axioms or [shortened(value, LONGEST_BYTES) for value in soul["core_values"][:7]]
    meta = {"project": soul["name"], "model": "any", "creator": shortened(creator, 80)}
    own = {"name": soul["name"], "am": shortened(soul["archetype"] or soul["role"], 80)}
    blocks = {
        "META": [pairs(meta | {"kern": "" if axioms else VALUES_IN_KERN})],
        "KERN": [pairs({str(number): line}) for number, line in enumerate(kern, 1)],
        "SELF": [pairs(own | {"persona": shortened(soul["persona"], 400)})],
        "STATE": [pairs({"state": "new"})],
        "BONDS": [],
        "MEM": [],
    }
    return Seed(born, 0, blocks)


def fitted(seed: Seed, core: Sequence[Entry], others: Sequence[Entry]) -> Fitted:
    """`others` are in order of worth, and fill whatever room the target leaves."""
    seed, kept_core = _with_core(replace(seed, blocks=dict(seed.blocks)), core)
    room, kept = TARGET_BYTES - seed.size, 0
    for entry in others[: max(MOST_LINES - len(core), 0)]:
        line = str(entry._replace(text=shortened(entry.text, LINE_BYTES)))
        if (room := room - len(line.encode()) - 3) < 0:
            break
        seed.blocks["MEM"].append(line)
        kept += 1
    _check(seed, len(core))
    cut = sum(a.text != " ".join(b.text.split()) for a, b in zip(kept_core, core, strict=True))
    warnings = [f"Core memories that were shortened to fit: {cut}."] * bool(cut)
    if seed.size > WARNING_BYTES:
        warnings.append(f"It has {seed.size:,} bytes, over the {WARNING_BYTES:,} that are advised.")
    return Fitted(str(seed), kept, warnings)


def _with_core(seed: Seed, core: Sequence[Entry]) -> tuple[Seed, list[Entry]]:
    for most, limit in CORE_ROOM:
        entries = [entry._replace(text=shortened(entry.text, most)) for entry in core]
        seed.blocks["MEM"] = list(map(str, entries))
        for name in _DISPENSABLE:
            if seed.size > TARGET_BYTES:
                seed.blocks.pop(name, None)
        if seed.size <= limit:
            return seed, entries
    raise Conflict(f"A seed's {MOST_BYTES:,} bytes cannot hold all the core memories; unpin some.")


def _check(seed: Seed, core_count: int) -> None:
    """By reading it back, as another program would."""
    again = Seed.read(str(seed))
    core = [line for line in again.blocks["MEM"] if line.startswith(f"[{CORE}|")]
    has_kern = again.blocks["KERN"] == seed.blocks["KERN"] or not seed.blocks["KERN"]
    if not has_kern or core != seed.blocks["MEM"][:core_count]:
        raise RuntimeError("An axiom or a core memory did not survive in the seed.")
