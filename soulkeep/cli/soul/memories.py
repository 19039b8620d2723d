"""The `soulkeep soul` verbs that store and find memories."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from memory.models import BUILT_IN_LAYERS, SEMANTIC, Memory
from memory.schemas import (
    MOST_RECALLED,
    Explanation,
    Filters,
    MemoryOut,
    NewMemories,
    NewMemory,
    RecalledMemory,
    RecallQuery,
    StoredIds,
)
from memory.selectors.memories import count_layers, newest_memories
from memory.services.reads import note_read
from memory.services.recall import recall
from memory.write import remember
from orgs.access import Access
from orgs.schemas import Naming
from orgs.selectors.access import on_behalf_of
from orgs.services.people import open_everyone
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.documents import load_json, read_text
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import JsonFlag, comma_list, print_json, print_panel, print_table, say

app = typer.Typer()

PREVIEW_CHARACTERS = 120

DomainOption = Annotated[str | None, typer.Option("--domain", "-d", help="Such as finance.")]
AllUsersFlag = Annotated[
    bool, typer.Option("--all-users", help="Open everyone's personal memory. This is journaled.")
]


@app.command("remember")
def remember_one(
    soul: SoulArgument,
    text: str,
    importance: Annotated[int, typer.Option("--importance", "-i", help="From 1 to 10.")] = 5,
    emotion: Annotated[str | None, typer.Option("--emotion", "-e")] = None,
    layer: Annotated[
        str,
        typer.Option("--type", "--layer", "-t", help=f"{', '.join(BUILT_IN_LAYERS)} or your own."),
    ] = SEMANTIC,
    domain: DomainOption = None,
    user: UserOption = None,
    scope: Annotated[str | None, typer.Option(help="Share it with this scope.")] = None,
    occurred_at: Annotated[str | None, typer.Option(help="An ISO 8601 time.")] = None,
    speaker: str | None = None,
    conversation: str | None = None,
    entities: Annotated[str | None, typer.Option(help="Who or what it is about.")] = None,
    visibility: Memory.Visibility | None = None,
    sensitivity: Memory.Sensitivity | None = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Store a memory: for --user alone, or else shared with --scope or the soul's own scope."""
    new = NewMemory.of(
        content=text,
        importance=importance,
        emotion=emotion,
        layer=layer,
        domain=domain,
        user_id=user,
        scope=scope,
        occurred_at=occurred_at,
        speaker=speaker,
        conversation=conversation,
        entities=comma_list(entities),
        visibility=visibility,
        sensitivity=sensitivity,
    )
    [(stored, is_new)] = remember(operator(org), soul, [new])
    memory = MemoryOut.of_memory(stored)
    if as_json:
        print_json(memory)
        return
    facts = {
        "Text": memory.content,
        "Layer": memory.layer,
        "Domain": memory.domain,
        "Importance": memory.importance,
        "Emotion": memory.emotion,
        "Visible to": memory.scope or memory.user_id,
        "State": memory.state,
        "Id": memory.id,
    }
    print_panel("Remembered" if is_new else "Already known", facts)


@app.command()
def remember_batch(
    soul: SoulArgument,
    file: Annotated[
        Path, typer.Argument(help='JSON: [{"content": …}, …], as the REST route takes.')
    ],
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Store all of the memories in a file, or none."""
    document = load_json(read_text(file, limit="body_bytes"))
    batch = NewMemories.parse({"memories": document} if isinstance(document, list) else document)
    stored = remember(operator(org), soul, batch.memories)
    if as_json:
        print_json(StoredIds(ids=[memory.public_id for memory, _ in stored]))
    else:
        new = sum(is_new for _, is_new in stored)
        say(f"Stored {new}; {len(stored) - new} already known.")


@app.command("recall")
def recall_memories(
    soul: SoulArgument,
    query: Annotated[str | None, typer.Argument()] = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", "-l", help="10 by default.")] = None,
    min_importance: Annotated[int, typer.Option("--min-importance", "-m")] = 0,
    recent: Annotated[
        int | None,
        typer.Option(
            "--recent", "-r", min=1, max=MOST_RECALLED, help="Show the newest N; takes no query."
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten the text.")] = False,
    as_of: Annotated[str | None, typer.Option(help="Only what was known at that time.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="A budget, in place of --limit.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each ranked.")] = False,
    audience: Annotated[
        str, typer.Option(help="Who else is listening, with commas: only what all may read.")
    ] = "",
    layer: str | None = None,
    domain: DomainOption = None,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find memories among the shared ones and those of --user."""
    if (query is None) == (recent is None):
        raise Invalid("Give either a query or --recent N.")
    if query is None and (explain or audience or max_tokens is not None):
        raise Invalid("--explain, --audience and --max-tokens go with a query, not with --recent.")
    filters = {"user_id": user, "layer": layer, "domain": domain, "min_importance": min_importance}
    found: Sequence[MemoryOut]
    if query is None:
        newest = Filters.of(limit=recent, as_of=as_of, **filters)
        access = reader(org, user, all_users)
        rows = fetch(access, newest_memories(access, soul, newest)[: newest.limit])
        found = [MemoryOut.of_memory(memory) for memory in rows]
        note_read(on_behalf_of(access, newest.user_id), found)
    else:
        search = RecallQuery.of(
            query=query,
            limit=limit,
            as_of=as_of,
            max_tokens=max_tokens,
            explain=explain,
            audience=comma_list(audience),
            **filters,
        )
        found = recall(reader(org, user, all_users), soul, search)
    if as_json:
        print_json([_with_upstream_keys(memory) for memory in found])
    else:
        _print_memories(found, full=full)


@app.command()
def layers(
    soul: SoulArgument,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Count memories by layer and domain."""
    user_id = Naming.of(user_id=user).user_id
    counts = count_layers(reader(org, user, all_users), soul, user_id=user_id)
    if as_json:
        print_json(counts)
        return
    rows = [
        (layer, *count) for layer, domains in counts.layers.items() for count in domains.items()
    ]
    print_table(["Layer", "Domain", "Memories"], rows, empty="No memories.")


def reader(org: str | None, user: str | None, all_users: bool) -> Access:
    if user and all_users:
        raise Invalid("Give --user or --all-users, not both.")
    return open_everyone(operator(org)) if all_users else operator(org)


def _with_upstream_keys(memory: MemoryOut) -> dict[str, object]:
    tier = memory.layer if memory.layer in BUILT_IN_LAYERS else SEMANTIC
    return {"type": tier, "created": memory.recorded_at, **memory.model_dump()}


def _print_memories(memories: Sequence[MemoryOut], *, full: bool) -> None:
    def text(memory: MemoryOut) -> str:
        fits = full or len(memory.content) <= PREVIEW_CHARACTERS
        shown = memory.content if fits else memory.content[: PREVIEW_CHARACTERS - 1] + "…"
        if memory.source:
            shown += f"\n({memory.source})"
        if isinstance(memory, RecalledMemory) and memory.explain:
            shown += f"\n↳ {memory.score:.2f}: {_reasons(memory.explain)}"
        return shown

    print_table(
        ["Memory", "Layer", "Importance", "Visible to", "When", "Id"],
        [
            (text(m), m.layer, m.importance, m.scope or m.user_id, m.occurred_at, m.id)
            for m in memories
        ],
        empty="No memories found.",
    )


def _reasons(explanation: Explanation) -> str:
    shares = [f"{name} {share:.0%}" for name, share in explanation.shares.items() if share >= 0.005]
    factors = [
        f"{name} x{n:.2f}" for name, n in explanation.multipliers.items() if round(n, 2) != 1
    ]
    return ", ".join(shares + factors)
