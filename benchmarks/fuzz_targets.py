"""The parsers that we wrote. Given any input, each must answer or refuse, and soon.

To add one, write a function of bytes or of text, and list it in `TARGETS` with a few examples.
Django must be set up before this is imported.
"""

import gzip
import json
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from uuid import UUID
from zipfile import ZipFile

from django.test import RequestFactory

from governance.sources.sitemaps import parse_sitemap
from memory import periods, terms
from memory.context.grep import Search
from memory.facts import rules
from memory.inner_life import claims, hollowness, stance
from memory.learning.language import entities, regard, sentiment, words
from memory.learning.schemas.learning import Exchange
from memory.learning.transcripts import stretches_of, turns_of
from memory.media import sounds
from memory.media.types import is_picture, type_of
from memory.reading import delimited, html
from memory.reading import markdown as markdown_reader
from memory.reading.cutting import contents_of
from memory.recall.question import Wording
from orgs import roster, tokens
from orgs.models import Org
from soulkeep.editors import block, jsonc
from soulkeep.editors.files import ProjectFile
from soulkeep.gateway.answers import Answer
from soulkeep.gateway.requests import ChatRequest, with_one_system_message
from soulkeep.lib import credentials
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import Refusal
from soulkeep.lib.pages import PageQuery, paginate
from soulkeep.lib.schemas import is_storable
from soulkeep.lib.uploads import Incoming, Upload
from soulkeep.portability.files.containers import Members
from soulkeep.portability.files.jsonstream import pieces
from soulkeep.portability.formats import tavern
from soulkeep.portability.formats.knowledge_graph import Graph
from soulkeep.portability.formats.reading import SoulFile
from soulkeep.portability.formats.recognising import recognise
from soulkeep.portability.formats.records import Records
from soulkeep.portability.formats.sketch import Sketch

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)
RELEASED = Path(__file__).resolve().parent.parent / "tests" / "portability" / "released"
SOUL_FILE = (RELEASED / "soul-1.soul").read_bytes()
with ZipFile(BytesIO(SOUL_FILE)) as _archive:
    MEMBERS = {name: _archive.read(name) for name in _archive.namelist()}
SEED = (
    "#SEED v0.3\n#born:2026-03-02 "
    "#sessions:1\n@META{project:A}\n@KERN{1:a|2:b}\n@SELF{name:A|x{y:z}}"
    "\n@STATE\na:b\n@BONDS{a:b}\n@MEM{\n[core|c:0.9|r:4]2026-03-09.a:b_c\n}\n"
)


class Target(NamedTuple):
    parse: Callable[[bytes], object]
    examples: Sequence[bytes | str]


def of_text(parse: Callable[[str], object]) -> Callable[[bytes], object]:
    """Only text that a schema would have let through."""

    def run(data: bytes) -> object:
        text = data.decode(errors="ignore")
        return parse(text) if text.strip() and is_storable(text) else None

    return run


def reply(text: str) -> None:
    memory = claims.Evidence(UUID(int=0), text, NOW)
    for claim in claims.claims_in(text, "english")[: claims.MOST_CLAIMS]:
        claims.judged(claim, [memory], "english")
    hollowness.hollow_parts(text, text, [text])
    stance.Commitments([text[:300]], "english").broken_by(text)


def _read_soul(source: Incoming | Members) -> None:
    SoulFile(recognise(source, None).members, Org(), zone=None).read_entries()


def soul_named(name: str) -> Callable[[bytes], object]:
    return lambda data: _read_soul(Incoming(name, BytesIO(data)))


def soul_member(name: str) -> Target:
    """A released soul file, with this member in place of its own."""
    return Target(
        lambda data: _read_soul(Members.of_bytes(MEMBERS | {name: data})), [MEMBERS[name]]
    )


def soulspec(data: bytes) -> None:
    names = ["soul.json", "SOUL.md", "IDENTITY.md", "STYLE.md"]
    _read_soul(Members.of_bytes(dict(zip(names, data.split(b"\f"), strict=False))))


def tarball(data: bytes) -> None:
    with Members.of_tarball(BytesIO(data)) as members:
        for name in members.unwrapped():
            members.unwrapped().read(name)


def document(text: str) -> None:
    contents_of(markdown_reader.read(text.encode()), 5000)


def web_page(text: str) -> None:
    contents_of(html.read(text.encode()), 5000)


def sheet_of_text(text: str) -> None:
    contents_of(delimited.read(text.encode()), 5000)


def editor_settings(text: str) -> None:
    """An edit adds its value, and changes no other."""
    try:
        before = jsonc.load(text)
    except (ValueError, RecursionError):  # Its caller refuses the file.
        return
    if isinstance(before, dict) and isinstance(servers := before.get("servers", {}), dict):
        after = jsonc.load(jsonc.put(text, ["servers", "ours"], [1]))
        assert json.dumps(after) == json.dumps(before | {"servers": servers | {"ours": [1]}})
    if isinstance(before, dict) and isinstance(inputs := before.get("inputs", []), list):
        after = jsonc.load(jsonc.append(text, ["inputs"], 1))
        assert json.dumps(after) == json.dumps(before | {"inputs": [*inputs, 1]})


def rules_block(data: bytes) -> None:
    """Writing the block twice is the same as writing it once."""
    ours = f"{block.START}\nOurs\n{block.END}"
    file = ProjectFile("RULES.md", Path(), data)
    once = block.with_block(file, ours)
    assert once.count(ours) == 1
    assert block.with_block(ProjectFile("RULES.md", Path(), file.encode(once)), ours).count(ours)


def question(text: str) -> object:
    return Wording(text, usual_language="english", now=NOW).possible_speakers


def language(text: str) -> None:
    rules.parse(text, NOW.date())
    words.without_pleasantries(text)
    entities.chart_of(text)
    regard.regard_in(text, sentiment.marker_of(text))
    words.subject_words(text, "english")


def index_terms(text: str) -> None:
    terms.terms_of(text, "english")
    terms.identifiers_in(text)
    credentials.redacted(text, credentials.findings_in(text))


def cursor_or_key(text: str) -> None:
    tokens.org_of(text, "sk")
    paginate(
        RequestFactory().get("/"), Org.objects.none().order_by("id"), PageQuery.of(cursor=text)
    )


def chat_request(data: bytes) -> None:
    with_one_system_message(list(ChatRequest.parse(load_json(data)).asked.messages))


def model_answer(data: bytes) -> None:
    Answer().read_whole(data)
    streamed = Answer()
    for part in (b"data: " + data + b"\n\n", data[:7], data[7:]):
        streamed.read_events(part)


CARD = {
    "spec": "chara_card_v2",
    "data": {
        **{"name": "Mote", "description": "Kind", "personality": "Calm", "first_mes": "Hi"},
        **{"tags": ["a"], "character_book": {"entries": [{"content": "Tea", "keys": ["t"]}]}},
        "extensions": {"soul_protocol": {"did": "did:soul:mote-000001"}},
    },
}
AGENT_CARD = {
    **{"name": "Mote", "url": "http://localhost", "description": "Kind", "capabilities": {}},
    "skills": [{"id": "a", "name": "A", "description": "B", "tags": ["c"]}],
    "extensions": {"soul": {"did": "did:soul:mote-000001", "personality": {"openness": 0.5}}},
}
BIRTH = {"name": "Mote", "values": ["care"], "ocean": {"openness": 0.9}, "core_memories": ["Tea"]}
SHEET = (
    "---\nname: Mote\n---\n# Mote\n**Archetype:** Guide\n## Personality\n- Openness: 0.8\n"
    "| Trait | Value |\n|---|---|\n| Warmth | high |\n## Values\n- care\n## Core Memory\nI help.\n"
)
TALK = [
    "My name is Ana and I work at Acme Corp. I don't like tea, but I love Python since 2019.",
    "We moved to Lisbon last Tuesday; my sister Bo, who's 31, is allergic to nuts. Thanks!",
    'He said "I am a pilot". If I were rich I\'d quit. I used to live in Paris 3 years ago :)',
]
DATES = [
    "What did Ana's team do between 3 March 2024 and last week, in Q2, or on 2025-02-28?",
    "two days ago, next Friday, the summer of 1999, 12/31/2020, in 15 months, since May 5th",
]

WAV = (
    b"RIFF\0\0\0\0WAVEfmt "
    + struct.pack("<IHHIIHH", 16, 1, 1, 8000, 8000, 1, 8)
    + b"data"
    + bytes(20)
)
SITEMAP = b'<urlset xmlns="urn:a"><url><loc>https://a.example/b c</loc></url></urlset>'
MP3_FRAME = b"\xff\xfb\x90\x00" + bytes(413)


def sound(data: bytes) -> None:
    if (kind := type_of(data)) and not is_picture(kind):
        sounds.cleaned(data, 600)


TARGETS = {
    "soul-zip": Target(soul_named("a.soul"), [SOUL_FILE]),
    **{
        f"soul-{Path(name).stem}": soul_member(name)
        for name in ("soul.json", "memory/semantic.json", "trust_chain/chain.json")
    },
    "soul-cards": Target(soul_named("a.json"), [*map(json.dumps, [CARD, AGENT_CARD, BIRTH])]),
    "soul-yaml": Target(
        soul_named("a.yaml"), ["name: &n Mote\nvalues: [care, *n]\nocean:\n  openness: 0.9\n"]
    ),
    "soul-markdown": Target(soul_named("a.md"), [SHEET]),
    "soul-png": Target(
        soul_named("a.png"),
        [tavern.write_png(Sketch(name="Mote"))],
    ),
    "soulspec": Target(soulspec, [f'{{"name": "Mote", "traits": {{"a": 1}}}}\f{SHEET}\f{SHEET}']),
    "tarball": Target(tarball, [(RELEASED / "org-1.tar.gz").read_bytes()]),
    "json-stream": Target(
        lambda data: list(pieces(BytesIO(data), "a")), ['{"a": [1, {"b": "\\u00e9"}], "c": 1e3}']
    ),
    "messages": Target(
        lambda data: stretches_of(turns_of(Exchange.of(messages=load_json(data)).messages)),
        [
            '[{"role": "user", "name": "Ana", "content": [{"type": "text", "text": "Hi"}]},'
            ' {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "a"}}]},'
            ' {"role": "tool", "tool_call_id": "1", "content": "7"},'
            ' {"type": "function_call_output", "call_id": "1", "output": "8"}]'
        ],
    ),
    "memory-lists": Target(
        lambda data: list(Records(Upload("a", data))),
        [
            "Content;User ID;Importance;Metadata;Created at\nTea;7;5;{};2026-01-01\n",
            '{"content": "Tea", "user": 7, "scope": ["org:hr"]}\n{"text": "Gin", "x": 1}',
            '{"results": [{"memory": "Tea", "metadata": {}, "created_at": "2026-01-01"}]}',
        ],
    ),
    "sound": Target(sound, [WAV, b"ID3\x04\0\0\0\0\0\0" + MP3_FRAME * 4]),
    "sitemap": Target(
        parse_sitemap, [SITEMAP, gzip.compress(SITEMAP, mtime=0), "https://a.example/b#c\n"]
    ),
    "seed": Target(soul_named("SEED.md"), [SEED]),
    "knowledge-graph": Target(
        of_text(Graph),
        [
            '{"type": "entity", "name": "A", "entityType": "b", "observations": ["c"]}\n'
            '{"type": "relation", "from": "A", "to": "D", "relationType": "e"}'
        ],
    ),
    "reply": Target(
        of_text(reply), ["You said on Monday it is $5k, not two days. Yes! I hear you."]
    ),
    "roster": Target(
        lambda data: roster.read_roster(Upload("a.csv", data)),
        [
            'Email,Name,Role,Scopes\na@b.example,"Doe, A",admin,org:hr:read\n',
            "sep=;\nAna Doe <a@b.example>; b@c.example\n",
        ],
    ),
    "web_page": Target(of_text(web_page), ["<h1>A</h1><table><tr><th rowspan=2>B<td>1<tr><td>2"]),
    "sheet": Target(of_text(sheet_of_text), [SHEET]),
    "document": Target(of_text(document), [SHEET, "Title\n===\n```\n# code\n```\nOne. Two."]),
    "editor-settings": Target(
        of_text(editor_settings),
        ['{ // a\n "servers": {"x": [1,], /* b */},\n "inputs": ["//"],\n}', "// none\n"],
    ),
    "rules-block": Target(rules_block, [f"A\r\n{block.START}\r\nB\r\n{block.END}\r\n"]),
    "question": Target(of_text(question), DATES),
    "dates": Target(of_text(lambda text: periods.relative_dates(text, NOW.date())), DATES),
    "language": Target(of_text(language), [*TALK, *DATES]),
    "terms": Target(of_text(index_terms), [*TALK, "EXP-4402 a.b@c.example 4111 1111 password=x"]),
    "grep": Target(of_text(lambda text: Search(text).snippet(TALK[0])), ["(?i)t[ea]{1,2}|A\\w+"]),
    "cursor": Target(of_text(cursor_or_key), ["QUJD" * 20, f"sk_{'0' * 32}_abc"]),
    "chat-request": Target(
        chat_request,
        [
            '{"model": "Aria", "user": "7", "metadata": {"soulkeep_conversation": "c"}, "messages":'
            ' [{"role": "system", "content": [{"type": "text", "text": "Hi"}]},'
            ' {"role": "user", "content": "Tea?"}]}'
        ],
    ),
    "model-answer": Target(
        model_answer,
        ['{"choices": [{"index": 0, "delta": {"content": "a"}}], "usage": {"total_tokens": 1}}'],
    ),
}


def attempt(name: str, data: bytes) -> None:
    with suppress(Refusal):
        TARGETS[name].parse(data)
