"""What a language model is asked about a stretch of conversation, and the shape of its answer."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field

from memory.facts.statements import LENIENT, Kind
from memory.llm.tasks import Long, as_data
from souls.briefs import Brief

MOST_STATEMENTS = 100
# Some models refuse to be asked for more than 4,096.
ANSWER_TOKENS = 4000

_TASK = """\
You keep an AI agent's long-term memory of one user. Read the numbered `lines` of their \
conversation, and answer with one JSON object only. Leave out any key but `statements` that you \
have nothing for.

{"statements": [{"line": NUMBER, "quote": WORDS, "text": STATEMENT, "kind": KIND, \
"about": SUBJECT, "importance": 1 TO 3, "when": WORDS, "from": DAY, "until": DAY, \
"replaces": [FACT NUMBERS], "updates": [FACT NUMBERS]}],
 "confirmed": [{"fact": NUMBER, "line": NUMBER, "quote": WORDS}],
 "closed": [{"fact": NUMBER, "line": NUMBER, "quote": WORDS}],
 "not_lasting": [FACT NUMBERS]}

`statements` has everything that will matter in later conversations, on any subject. KIND is:
- circumstance: who they are, and lasting facts of their life, work, company, account or people
- preference; request (a standing instruction); plan (also a serious threat to leave)
- problem: a fault or complaint that someone must still put right
- promise: something that the agent, or the user, has undertaken to do after this conversation
Leave out questions, one-off tasks, jokes, sarcasm, suppositions, quoted or pasted words, \
passing states and small talk. From the agent take only promises, and from a tool nothing.

- WORDS are copied exactly from the line, mistakes included. `quote` is the whole sentence, or \
the part that says it.
- STATEMENT is one short sentence on one matter, clear with no context, in the language of its \
line. Call the user "User" and the agent "Agent" in every language. Resolve pronouns. Keep to \
the speaker's own nouns, write names and numbers just as they did, and add nothing.
- SUBJECT is "user", "company", or the name of whoever else it is about.
- `importance` is 3 if the agent would blunder without it, 2 if it is useful, 1 if it is minor.
- If it names a time, put those words in `when`, and work out from the line's date the first day \
on which it holds (`from`) or the last, or the day on which it is due (`until`). A DAY is \
YYYY-MM-DD; give none that the words do not settle. In STATEMENT, put a relative time such as \
"on Friday" as YYYY-MM-DD, YYYY-MM or YYYY, as exact as the words are.

`facts` is what is already noted. A `draft` is a sentence that a simple filter picked from these \
same lines: write proper statements for it, or list it in `not_lasting`.
- If the user says again what another fact says, list it in `confirmed`, with no statement.
- `replaces` has the facts that a statement makes wholly untrue, and `updates` those that it \
changes in part. Things that can both be true, such as two roles or two allergies, are in neither.
- Where the lines themselves change something, state only how it stands at the end.
- List in `closed` an `open` fact that a line shows to be done, fixed or called off.
"""
_WANTED = "\nAlso look out for what `worth_remembering` describes.\n"
_FIELDS = """
Add "fields": [{"name": NAME, "value": SHORT TEXT, "line": NUMBER, "quote": WORDS}], for each of \
`fields` whose current value the user or a tool gives. Write a date as YYYY-MM-DD or YYYY-MM.
"""
_NEVER = """
Nothing that `never_keep` describes may be in a statement or a field. Add "never": \
[{"line": NUMBER, "quote": WORDS}] with each sentence, of any speaker, that tells such a thing.
"""


class Speaker(StrEnum):
    USER = "user"
    AGENT = "agent"
    TOOL = "tool"


class Line(NamedTuple):
    speaker: Speaker
    day: date
    text: str


class Noted(NamedTuple):
    text: str
    day: date
    is_draft: bool
    is_open: bool


class Quoting(BaseModel):
    line: int
    quote: Long


Text = Annotated[Long | None, LENIENT]
Day = Annotated[date | None, LENIENT]


class Proposed(Quoting):
    text: Annotated[Long, Field(min_length=1)]
    kind: Kind
    about: Text = None
    importance: Annotated[Literal[1, 2, 3] | None, LENIENT] = None
    when: Text = None
    first: Day = Field(None, alias="from")
    until: Day = None
    replaces: Annotated[list[int] | None, LENIENT] = None
    updates: Annotated[list[int] | None, LENIENT] = None


class Citing(Quoting):
    fact: int


class Filled(Quoting):
    name: Long
    value: Annotated[Long, BeforeValidator(str)]


class Answer(BaseModel):
    """An item that does not fit is None, so that one slip does not cost the rest."""

    statements: list[Annotated[Proposed | None, LENIENT]] = Field(max_length=MOST_STATEMENTS)
    confirmed: list[Annotated[Citing | None, LENIENT]] = []
    closed: list[Annotated[Citing | None, LENIENT]] = []
    not_lasting: list[int] = []
    fields: list[Annotated[Filled | None, LENIENT]] = []
    never: list[Annotated[Quoting | None, LENIENT]] = []


def prompt_for(lines: Sequence[Line], noted: Sequence[Noted], brief: Brief) -> str:
    """Lines and facts are numbered from 1."""
    data: dict[str, Any] = {
        "worth_remembering": brief.worth_remembering,
        "never_keep": brief.never_keep,
        "fields": {field.name: field.description for field in brief.fields},
        "facts": {number: _shown(fact) for number, fact in enumerate(noted, 1)},
        "lines": {
            number: f"{line.speaker}, {line.day:%a %Y-%m-%d}: {line.text}"
            for number, line in enumerate(lines, 1)
        },
    }
    extras = {"worth_remembering": _WANTED, "fields": _FIELDS, "never_keep": _NEVER}
    task = _TASK + "".join(text for name, text in extras.items() if data[name])
    return f"{task}\n{as_data({name: value for name, value in data.items() if value})}"


def _shown(fact: Noted) -> str:
    marks = [str(fact.day), *["draft"] * fact.is_draft, *["open"] * fact.is_open]
    return f"({', '.join(marks)}) {fact.text}"
