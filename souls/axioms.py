"""The few commitments that lead a soul's prompt. Each is one line, `Title: what it means`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Text, not_blank

FEWEST, MOST = 5, 7
# Seven of these leave room for the rest of a founding seed, which stays under 3 KB.
LONGEST_BYTES = 300
# A file may bring fewer or more than an amendment can set.
MOST_IMPORTED = 12


def _one_short_line(text: str) -> str:
    line = " ".join(text.split())
    if (size := len(line.encode())) > LONGEST_BYTES:
        raise ValueError(f"An axiom has {size:,} bytes; the limit is {LONGEST_BYTES}")
    return line


Axiom = Annotated[Text, AfterValidator(not_blank), AfterValidator(_one_short_line)]
Axioms = Annotated[list[Axiom], Field(max_length=MOST_IMPORTED)]


def require_full_set(axioms: list[str], field: str) -> None:
    if not FEWEST <= len(axioms) <= MOST:
        raise Invalid.field(field, f"A soul has {FEWEST} to {MOST} axioms, not {len(axioms)}.")
    if len({axiom.casefold() for axiom in axioms}) < len(axioms):
        raise Invalid.field(field, "Two of the axioms are the same.")


def would_fit(axioms: list[str]) -> bool:
    """Whether a file may bring these."""
    return len(axioms) <= MOST_IMPORTED and all(len(a.encode()) <= LONGEST_BYTES for a in axioms)


def lines_of(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]
