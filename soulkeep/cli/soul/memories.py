"""Storing, recalling, correcting and forgetting."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.erasure import forgetting
from governance.services import memories
from governance.services.unread_media import read_unread_media
from memory.governing_schemas import Correction, Forgetting, Forgotten, MemoryChange, Sharing
from memory.media.schemas import NewMedia
from memory.media.services import remember_media
from memory.models import BUILT_IN_LAYERS, SEMANTIC, Memory
from memory.read_log import note_read
from memory.recall.search import recall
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
from memory.services.logged_reads import read_history
from memory.services.remember import remember
from orgs.schemas import CompanyNaming
from orgs.selectors.access import on_behalf_of
from orgs.selectors.oversight import ON_HOLD
from soulkeep.cli.base import command, fetch, operator, reader, wants_json
from soulkeep.cli.options import (
    AllUsersFlag,
    CompanyOption,
    ShareOption,
    SoulArgument,
    TimeOption,
    UserOption,
)
from soulkeep.cli.output import report, report_panel, report_rows, report_table
from soulkeep.cli.soul import app
from soulkeep.lib.documents import load_json, read_text
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.terminal import (
    comma_list,
    confirm,
    note,
    print_json,
    print_table,
    showing_progress,
    working,
)
from soulkeep.lib.uploads import Upload

PREVIEW_CHARACTERS = 120
DomainOption = Annotated[str | None, typer.Option("--domain", "-d", help="Such as finance.")]
WhereOption = Annotated[
    str | None, typer.Option(help='Metadata, as JSON: {"plan": "pro", "seats": {"gte": 5}}.')
]
InConversationOption = Annotated[str | None, typer.Option(help="Only this conversation.")]
InScopeOption = Annotated[str | None, typer.Option(help="Only what is shared within this scope.")]


@command(app, "remember")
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
    company: CompanyOption = None,
    scope: ShareOption = None,
    occurred_at: TimeOption = None,
    speaker: str | None = None,
    conversation: str | None = None,
    entities: Annotated[str | None, typer.Option(help="Who or what it is about.")] = None,
    visibility: Memory.Visibility | None = None,
    sensitivity: Memory.Sensitivity | None = None,
) -> None:
    """Store a memory: for --user alone, or else shared with --scope or the soul's own scope."""
    new = NewMemory.of(
        content=text,
        importance=importance,
        emotion=emotion,
        layer=layer,
        domain=domain,
        user_id=user,
        company=company,
        scope=scope,
        occurred_at=occurred_at,
        speaker=speaker,
        conversation=conversation,
        entities=comma_list(entities),
        visibility=visibility,
        sensitivity=sensitivity,
    )
    [(stored, is_new)] = remember(operator(), soul, [new])
    memory = MemoryOut.of_memory(stored)
    facts = {
        "Text": memory.content,
        "Layer": memory.layer,
        "Domain": memory.domain,
        "Importance": memory.importance,
        "Emotion": memory.emotion,
        "Visible to": _readers(memory),
        "State": memory.state,
        "Id": memory.id,
    }
    report_panel(memory, "Remembered" if is_new else "Already known", facts)


@command(app, "remember-media")
def remember_file(
    soul: SoulArgument,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    caption: Annotated[str | None, typer.Option(help="More words to recall it by.")] = None,
    domain: DomainOption = None,
    user: UserOption = None,
    company: CompanyOption = None,
    scope: ShareOption = None,
    occurred_at: TimeOption = None,
) -> None:
    """Keep a picture or a sound, as a memory of the words that are found in it."""
    new = NewMedia.of(
        caption=caption,
        domain=domain,
        user_id=user,
        company=company,
        scope=scope,
        occurred_at=occurred_at,
    )
    memory = remember_media(operator(), soul, Upload.of_path(file).content, new)
    facts = {"Text": memory.content, "Visible to": _readers(memory), "State": memory.state}
    report_panel(memory, "Remembered", facts | {"Id": memory.id})
    for warning in memory.warnings:
        note(warning)


@command(app)
def read_media(soul: SoulArgument) -> None:
    """Read the pictures and sounds that could not be read when they were sent."""
    with showing_progress():
        outcome = read_unread_media(operator(), soul)
    for memory_id, why in outcome.unread.items():
        note(f"{memory_id}: {why}")
    report(outcome, f"Read: {outcome.read:,}. Still unread: {len(outcome.unread):,}.")


@command(app)
def remember_batch(
    soul: SoulArgument,
    file: Annotated[
        Path, typer.Argument(help='JSON: [{"content": …}, …], as the REST route takes.')
    ],
) -> None:
    """Store all of the memories in a file, or none."""
    document = load_json(read_text(file, limit="body_bytes"))
    batch = NewMemories.read({"memories": document} if isinstance(document, list) else document)
    stored = remember(operator(), soul, batch.memories)
    new = sum(is_new for _, is_new in stored)
    report(
        StoredIds(ids=[memory.public_id for memory, _ in stored]),
        f"Stored {new}; {len(stored) - new} already known.",
    )


@command(app, "recall")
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
    min_relevance: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Slower, and better.")] = False,
    layer: str | None = None,
    domain: DomainOption = None,
    where: WhereOption = None,
    since: TimeOption = None,
    until: TimeOption = None,
    conversation: InConversationOption = None,
    scope: InScopeOption = None,
    user: UserOption = None,
    company: CompanyOption = None,
    all_users: AllUsersFlag = False,
) -> None:
    """Find memories among the shared ones and those of --user."""
    if (query is None) == (recent is None):
        raise Invalid("Give either a query or --recent N.")
    if query is None and (explain or audience or max_tokens is not None):
        raise Invalid("--explain, --audience and --max-tokens go with a query, not with --recent.")
    if query is None and (rerank or min_relevance is not None):
        raise Invalid("--rerank and --min-relevance go with a query, not with --recent.")
    filters = {
        "user_id": user,
        "company": company,
        "layer": layer,
        "domain": domain,
        "min_importance": min_importance,
        "where": where,
        "since": since,
        "until": until,
        "conversation": conversation,
        "scope": scope,
    }
    found: Sequence[MemoryOut]
    if query is None:
        newest = Filters.of(limit=recent, as_of=as_of, **filters)
        access = reader(user, all_users)
        rows = fetch(access, newest_memories(access, soul, newest)[: newest.limit])
        found = [MemoryOut.of_memory(memory) for memory in rows]
        note_read(on_behalf_of(access, newest.user_id), found)
    else:
        search = RecallQuery.of(
            query=query,
            limit=limit,
            as_of=as_of,
            max_tokens=max_tokens,
            min_relevance=min_relevance,
            rerank=rerank,
            explain=explain,
            audience=comma_list(audience),
            **filters,
        )
        found = recall(reader(user, all_users), soul, search)
    if wants_json():
        print_json([_with_upstream_keys(memory) for memory in found])
    else:
        _print_memories(found, full=full)


@command(app)
def layers(
    soul: SoulArgument,
    user: UserOption = None,
    company: CompanyOption = None,
    all_users: AllUsersFlag = False,
) -> None:
    """Count memories by layer and domain."""
    named = CompanyNaming.of(user_id=user, company=company)
    counts = count_layers(reader(user, all_users), soul, **dict(named))
    rows = [
        (layer, *count) for layer, domains in counts.layers.items() for count in domains.items()
    ]
    report_table(counts, ["Layer", "Domain", "Memories"], rows, empty="No memories.")


@command(app)
def supersede(
    soul: SoulArgument,
    new_content: str,
    old_id: Annotated[UUID, typer.Option(help="The memory to correct.")],
    reason: str = "",
    importance: Annotated[int | None, typer.Option("--importance", "-i")] = None,
    emotion: Annotated[str | None, typer.Option("--emotion", "-e")] = None,
    layer: Annotated[str | None, typer.Option("--type", "-t", help="By default, the same.")] = None,
    user: UserOption = None,
    company: CompanyOption = None,
) -> None:
    """Correct a memory. The old version stays in its history."""
    correction = Correction.of(
        content=new_content,
        reason=reason,
        importance=importance,
        emotion=emotion,
        layer=layer,
        user_id=user,
        company=company,
    )
    _show_state(memories.supersede(operator(), soul, old_id, correction))


@command(app)
def history(
    soul: SoulArgument, memory_id: UUID, user: UserOption = None, company: CompanyOption = None
) -> None:
    """Show every version of a memory."""
    named = CompanyNaming.of(user_id=user, company=company)
    found = read_history(operator(), soul, memory_id, **dict(named))
    columns = {"Id": "id", "Memory": "content", "State": "state", "Why": "correction_reason"}
    report_rows(found.versions, columns | {"When": "recorded_at"}, empty="")


@command(app)
def mark(
    soul: SoulArgument,
    memory_id: UUID,
    state: Annotated[
        str | None, typer.Option(help="retired, quarantined, or active to restore it.")
    ] = None,
    pinned: Annotated[bool | None, typer.Option("--pin/--unpin")] = None,
    sensitivity: Memory.Sensitivity | None = None,
    user: UserOption = None,
    company: CompanyOption = None,
) -> None:
    """Pin, retire or quarantine a memory, or set its sensitivity."""
    change = MemoryChange.of(
        state=state, pinned=pinned, sensitivity=sensitivity, user_id=user, company=company
    )
    _show_state(memories.change_memory(operator(), soul, memory_id, change))


@command(app)
def share(
    soul: SoulArgument, memory_id: UUID, scope: str, user: UserOption = None, reason: str = ""
) -> None:
    """Offer a copy of --user's memory to a scope, for review."""
    sharing = Sharing.of(scope=scope, reason=reason, user_id=user)
    _show_state(memories.share(operator(), soul, memory_id, sharing))


@command(app)
def forget(
    soul: SoulArgument,
    query: Annotated[str | None, typer.Argument(help="Memories that hold every word.")] = None,
    memory_id: Annotated[str | None, typer.Option("--id")] = None,
    entity: str | None = None,
    before: TimeOption = None,
    where: WhereOption = None,
    since: TimeOption = None,
    until: TimeOption = None,
    conversation: InConversationOption = None,
    scope: InScopeOption = None,
    apply: Annotated[bool, typer.Option("--apply", help="Without it, this is a preview.")] = False,
    confirmed: Annotated[bool, typer.Option("--confirm", help="Do not ask first.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(help="A match's id, from a preview. May be repeated.")
    ] = None,
    identity: Annotated[
        bool, typer.Option("--identity", help="Also erase matching sentences of its identity.")
    ] = False,
    user: UserOption = None,
    company: CompanyOption = None,
) -> None:
    """Erase shared memories, or those of --user, for good."""
    if confirmed and not apply:
        raise Invalid("--confirm goes with --apply.")
    access = operator()
    asked = {
        "id": memory_id,
        "query": query,
        "entity": entity,
        "before": before,
        "where": where,
        "since": since,
        "until": until,
        "conversation": conversation,
        "scope": scope,
        "user_id": user,
        "company": company,
        "only": only or None,
        "identity": identity,
        "limit": sys.maxsize,
    }
    with working("Looking…"):
        result = forgetting.forget(access, soul, Forgetting.parse(asked | {"apply": confirmed}))
    if result.matches and not wants_json():
        _print_matches(result)
    if apply and (shown := [match.id for match in result.matches if match.goes]):
        if result.is_held:
            raise Conflict(ON_HOLD)
        confirm(f"Erase {_counted(result)} for good?")
        agreed = Forgetting.parse(asked | {"apply": True, "only": shown})
        result = forgetting.forget(access, soul, agreed)
    if result.receipt:
        sentence = f"Forgot {_counted(result)}. Receipt: {result.receipt.id}"
    else:
        hint = "A legal hold stops it." if result.is_held else "--apply erases them."
        sentence = f"Would forget {_counted(result)}. {hint if result.count or result.also else ''}"
    if result.axioms_kept:
        note(f"Axioms that have those words, and stay until amended: {result.axioms_kept}.")
    if result.identity_kept:
        note(f"Sentences of its identity that stay, without --identity: {result.identity_kept}.")
    report(result, sentence.strip())


def _print_matches(result: Forgotten) -> None:
    rows = [
        (m.text, m.layer or m.kind, "goes" if m.goes else "stays", m.id) for m in result.matches
    ]
    rows += [(text, "with those", "goes", "") for text in result.dependents]
    listed = {match.text for match in result.matches}
    rows += [(text, "identity", "goes", "") for text in result.identity_lost if text not in listed]
    print_table(["Match", "Kind", "Fate", "Id"], rows, empty="")


def _with_upstream_keys(memory: MemoryOut) -> dict[str, object]:
    tier = memory.layer if memory.layer in BUILT_IN_LAYERS else SEMANTIC
    return {"type": tier, "created": memory.recorded_at, **memory.model_dump()}


def _readers(memory: MemoryOut) -> object:
    return f"company {memory.company}" if memory.company else memory.scope or memory.user_id


def _print_memories(memories: Sequence[MemoryOut], *, full: bool) -> None:
    def text(memory: MemoryOut) -> str:
        fits = full or len(memory.content) <= PREVIEW_CHARACTERS
        shown = memory.content if fits else memory.content[: PREVIEW_CHARACTERS - 1] + "…"
        if memory.source:
            shown += f"\n({memory.source})"
        if isinstance(memory, RecalledMemory) and memory.explain:
            shown += f"\n↳ {memory.score:.2f}: {_reasons(memory.explain)}"
            shown += f"; relevance {memory.relevance:.2f}"
        return shown

    print_table(
        ["Memory", "Layer", "Importance", "Visible to", "When", "Id"],
        [(text(m), m.layer, m.importance, _readers(m), m.occurred_at, m.id) for m in memories],
        empty="No memories found.",
    )


def _reasons(explanation: Explanation) -> str:
    shares = [f"{name} {share:.0%}" for name, share in explanation.shares.items() if share >= 0.005]
    factors = [
        f"{name} x{n:.2f}" for name, n in explanation.multipliers.items() if round(n, 2) != 1
    ]
    return ", ".join(shares + factors)


def _counted(result: Forgotten) -> str:
    parts = ", ".join(f"{name}: {n:,}" for name, n in (result.layers | result.also).items())
    return (
        f"{result.count:,} {'memory' if result.count == 1 else 'memories'}"
        + f" ({parts})" * bool(parts)
    )


def _show_state(memory: Memory) -> None:
    facts = [memory.state.replace("_", " "), *["pinned"] * memory.is_pinned]
    sentence = f"Memory {memory.public_id} is {', '.join(facts)}; sensitivity {memory.sensitivity}."
    report(MemoryOut.of_memory(memory), sentence)
