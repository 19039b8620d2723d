"""SEED.md: a header, then blocks such as `@KERN{ 1:admit_doubt }`. No database.

Blocks are read with braces, nested or not, and without; they are written flat.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Self

from soulkeep.lib.errors import Invalid

TARGET_BYTES, WARNING_BYTES, MOST_BYTES = 4096, 5120, 8192
VERSIONS = ("0.1", "0.2", "0.3")
REQUIRED = ("META", "KERN", "SELF", "STATE", "BONDS", "MEM")
NONE = "none"
CORE, ACTIVE, ARCHIVE = "core", "active", "archive"

_ALIASES = {
    **{"BEZIEHUNG": "BONDS", "RELATIONSHIP": "BONDS", "geboren": "born", "verdichtet": "condensed"},
    **{"kern": CORE, "aktiv": ACTIVE, "archiv": ARCHIVE, "projekt": "project", "bin": "am"},
}
# The format has no escapes, so its own marks are written as their full-width twins.
_MARKS, _TWINS = "_{}|", "\uff3f\uff5b\uff5d\uff5c"
_WRITING = str.maketrans(f" {_MARKS}", f"_{_TWINS}")
_READING = str.maketrans(f"_{_TWINS}", f" {_MARKS}")
_MARK = re.compile(r"^\s*(?:```\w*\s*)?#\s*SEED[ \t]+v?(\d[\d.]*)", re.IGNORECASE)
_HEADER_FIELD = re.compile(r"#[ \t]*(\w+):[ \t]*([^\s#]+)")
_BLOCK = re.compile(r"^[ \t]*@([A-Za-z]+)[ \t]*:?\s*?(\{|$)", re.MULTILINE)
_ENTRY = re.compile(
    r"(?:\[([^\]]*)\])?\s*(?:(\d{4}-\d\d-\d\d)(?:[T_][\d:-]+)?[.\s]*(?:([^:\s]+):)?)?(.*)"
)
_NUMBERED = re.compile(r"\s*\d+\s*[:.)]")
_SUB_BLOCK = re.compile(r"(?<!\w)(\w*):?\{([^{}]*)\}")
_WRAPPER = re.compile(r"^[^\S\n]*(?:\w+\{(?=\s*(?:\[|$))|\}\s*$)", re.MULTILINE)


def encoded(text: object) -> str:
    return " ".join(str(text).split()).translate(_WRITING)


def decoded(value: str) -> str:
    return value.translate(_READING).strip()


def pairs(fields: Mapping[str, object]) -> str:
    """One line, less the fields that are empty."""
    values = {
        name: ",".join(map(encoded, value)) if isinstance(value, list) else encoded(value)
        for name, value in fields.items()
    }
    return "|".join(f"{name}:{value}" for name, value in values.items() if value)


class Entry(NamedTuple):
    """A line of MEM."""

    tag: str
    confidence: float
    references: int
    day: date | None
    topic: str
    text: str

    def __str__(self) -> str:
        marks = f"[{self.tag}|c:{round(self.confidence, 2):g}|r:{self.references}]"
        return f"{marks}{self.day}.{encoded(self.topic.replace(':', ' '))}:{encoded(self.text)}"

    @classmethod
    def read(cls, line: str) -> Self:
        marks, day, topic, text = _ENTRY.findall(line)[0]
        tag, *others = (mark.strip().lower() for mark in marks.split("|"))
        figures = dict(mark.partition(":")[::2] for mark in others)
        try:
            confidence, references = float(figures.get("c", 0.5)), int(figures.get("r", 0))
            when = date.fromisoformat(day) if day else None
        except ValueError:
            raise _fault(f"has a malformed figure or date in “{line[:60]}”.") from None
        tag = _ALIASES.get(tag, tag) or ACTIVE
        if tag not in {CORE, ACTIVE, ARCHIVE} or not 0 <= confidence <= 1 or references < 0:
            raise _fault(f"needs a tag such as [core|c:0.9|r:4] in “{line[:60]}”.")
        return cls(tag, confidence, references, when, decoded(topic), decoded(text))


@dataclass
class Seed:
    born: date
    sessions: int
    blocks: dict[str, list[str]]
    condensed: datetime | None = None

    def __str__(self) -> str:
        condensed = f" #condensed:{self.condensed:%Y-%m-%dT%H:%M}" if self.condensed else ""
        parts = ["#SEED v0.3", f"#born:{self.born}{condensed} #sessions:{self.sessions}"]
        for name, lines in self.blocks.items():
            if lines or name in REQUIRED:
                parts += [f"@{name}{{", *(f"  {line}" for line in lines or [NONE]), "}"]
        return "\n".join(parts) + "\n"

    @property
    def size(self) -> int:
        return len(str(self).encode())

    @property
    def axioms(self) -> list[str]:
        """Where they are numbered, a line with no number goes on from the one before."""
        lines = (line for line in self.blocks["KERN"] if line != NONE)
        parts = [part for line in lines for part in re.split(r"\|(?=\s*\d+\s*[:.)])", line)]
        found: list[str] = []
        for part in parts:
            if number := _NUMBERED.match(part):
                found.append(decoded(part[number.end() :]))
            elif found and _NUMBERED.match(parts[0]):
                found[-1] += f" {decoded(part)}"
            else:
                found.append(decoded(part))
        return list(filter(None, found))

    @property
    def entries(self) -> list[Entry]:
        found = (Entry.read(line) for line in self.blocks["MEM"] if line != NONE)
        return [entry for entry in found if entry.text]

    def fields(self, block: str) -> list[tuple[str, str]]:
        """A part that is no `key:value` has an empty name."""
        parts = (part.partition(":") for line in self.blocks[block] for part in line.split("|"))
        named = (
            (name.strip().lower(), value) if sign else ("", name) for name, sign, value in parts
        )
        return [
            (_ALIASES.get(name, name), decoded(value)) for name, value in named if value.strip()
        ]

    @classmethod
    def read(cls, text: str) -> Self:
        if (size := len(text.encode())) > MOST_BYTES:
            raise _fault(f"has {size:,} bytes; the format's limit is {MOST_BYTES:,}.")
        mark = _MARK.match(text)
        if not mark or mark[1] not in VERSIONS:
            raise _fault(f"must start with `#SEED v0.3`; the versions are {', '.join(VERSIONS)}.")
        opening = _HEADER_FIELD.findall(text.partition("@")[0])
        header = {_ALIASES.get(name.lower(), name.lower()): value for name, value in opening}
        try:
            born, sessions = date.fromisoformat(header["born"][:10]), int(header["sessions"])
        except (KeyError, ValueError):
            raise _fault("needs a header such as `#born:2026-03-02 #sessions:41`.") from None
        blocks: dict[str, list[str]] = {}
        for name, body in _blocks(text):
            blocks.setdefault(_ALIASES.get(name, name), []).extend(_lines(name, body))
        if missing := [name for name in REQUIRED if not blocks.get(name)]:
            raise _fault(f"lacks {', '.join(f'@{name}' for name in missing)}, or has it empty.")
        return cls(born, sessions, blocks)


def is_seed(text: str) -> bool:
    return bool(_MARK.match(text[:200]))


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    found = _BLOCK.search(text)
    while found:
        name, start = found[1].upper(), found.end()
        opening = re.compile(r"\s*\{").match(text, found.start(2))
        if opening:
            start, end = opening.end(), _closing(text, opening.end(), name)
            found = _BLOCK.search(text, end)
        else:
            found = _BLOCK.search(text, start)
            end = found.start() if found else len(text)
        yield name, text[start:end]


def _closing(text: str, start: int, name: str) -> int:
    depth = 1
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    raise _fault(f"never closes @{name}; the file may have been cut short.")


def _lines(block: str, body: str) -> list[str]:
    """A sub-block's name goes before each of its keys. In an axiom or memory, a brace is text."""
    if block in {"KERN", "MEM"}:
        body = _WRAPPER.sub("", body)
    else:
        while (flat := _SUB_BLOCK.sub(_prefixed, body)) != body:
            body = flat
    lines = (line.strip() for line in body.split("\n"))
    return [line for line in lines if line and not line.startswith(("```", "#", "//"))]


def _prefixed(sub_block: re.Match[str]) -> str:
    parts = filter(None, map(str.strip, re.split(r"[|\n]", sub_block[2])))
    return "|".join(f"{sub_block[1]}{'.' if ':' in part else ':'}{part}" for part in parts)


def _fault(message: str) -> Invalid:
    return Invalid.field("file", f"As a SEED.md, it {message}")
