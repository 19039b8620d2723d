"""The `soulkeep soul` verbs that correct, share and erase memories."""

from typing import Annotated
from uuid import UUID

import typer

from governance.erasure import forgetting
from governance.services import memories as lifecycle
from governance.services.policy import ON_HOLD
from memory.governing_schemas import Correction, Forgetting, Forgotten, MemoryChange, Sharing
from memory.models import Memory
from memory.schemas import MemoryOut
from memory.services.recall import read_history
from orgs.schemas import Naming
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.terminal import JsonFlag, confirm, note, print_rows, report, working

app = typer.Typer()


@app.command()
def supersede(
    soul: SoulArgument,
    new_content: str,
    old_id: Annotated[UUID, typer.Option(help="The memory to correct.")],
    reason: str = "",
    importance: Annotated[int | None, typer.Option("--importance", "-i")] = None,
    emotion: Annotated[str | None, typer.Option("--emotion", "-e")] = None,
    layer: Annotated[str | None, typer.Option("--type", "-t", help="By default, the same.")] = None,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Correct a memory. The old version stays in its history."""
    correction = Correction.of(
        content=new_content,
        reason=reason,
        importance=importance,
        emotion=emotion,
        layer=layer,
        user_id=user,
    )
    _show(lifecycle.supersede(operator(org), soul, old_id, correction), as_json)


@app.command()
def history(
    soul: SoulArgument,
    memory_id: UUID,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show every version of a memory."""
    found = read_history(operator(org), soul, memory_id, Naming.of(user_id=user).user_id)
    columns = {"Id": "id", "Memory": "content", "State": "state", "Why": "correction_reason"}
    print_rows(found.versions, columns | {"When": "recorded_at"}, as_json, empty="")


@app.command()
def mark(
    soul: SoulArgument,
    memory_id: UUID,
    state: Annotated[str | None, typer.Option(help="retired or quarantined; for good.")] = None,
    pinned: Annotated[bool | None, typer.Option("--pin/--unpin")] = None,
    sensitivity: Memory.Sensitivity | None = None,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Pin, retire or quarantine a memory, or set its sensitivity."""
    change = MemoryChange.of(state=state, pinned=pinned, sensitivity=sensitivity, user_id=user)
    _show(lifecycle.change_memory(operator(org), soul, memory_id, change), as_json)


@app.command()
def share(
    soul: SoulArgument,
    memory_id: UUID,
    scope: str,
    user: UserOption = None,
    reason: str = "",
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Offer a copy of --user's memory to a scope, for review."""
    sharing = Sharing.of(scope=scope, reason=reason, user_id=user)
    _show(lifecycle.share(operator(org), soul, memory_id, sharing), as_json)


@app.command()
def forget(
    soul: SoulArgument,
    query: Annotated[str | None, typer.Argument(help="Memories that hold every word.")] = None,
    memory_id: Annotated[str | None, typer.Option("--id")] = None,
    entity: str | None = None,
    before: Annotated[str | None, typer.Option(help="An ISO 8601 time.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Without it, this is a preview.")] = False,
    confirmed: Annotated[bool, typer.Option("--confirm", help="Do not ask first.")] = False,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Erase shared memories, or those of --user, for good."""
    if confirmed and not apply:
        raise Invalid("--confirm goes with --apply.")
    access = operator(org)
    asked = {"id": memory_id, "query": query, "entity": entity, "before": before, "user_id": user}
    with working("Looking…"):
        result = forgetting.forget(access, soul, Forgetting.parse(asked | {"apply": confirmed}))
    if apply and not confirmed and (result.count or result.also):
        if result.is_held:
            raise Conflict(ON_HOLD)
        confirm(f"Erase {_counted(result)} for good?")
        result = forgetting.forget(access, soul, Forgetting.parse(asked | {"apply": True}))
    if result.receipt:
        sentence = f"Forgot {_counted(result)}. Receipt: {result.receipt.id}"
    else:
        hint = "A legal hold stops it." if result.is_held else "--apply erases them."
        sentence = f"Would forget {_counted(result)}. {hint if result.count or result.also else ''}"
    if result.axioms_kept:
        note(f"Axioms that have those words, and stay until amended: {result.axioms_kept}.")
    report(result, sentence.strip(), as_json)


def _counted(result: Forgotten) -> str:
    parts = ", ".join(f"{name}: {n:,}" for name, n in (result.layers | result.also).items())
    return (
        f"{result.count:,} {'memory' if result.count == 1 else 'memories'}"
        + f" ({parts})" * bool(parts)
    )


def _show(memory: Memory, as_json: bool) -> None:
    facts = [memory.state.replace("_", " "), *["pinned"] * memory.is_pinned]
    sentence = f"Memory {memory.public_id} is {', '.join(facts)}; sensitivity {memory.sensitivity}."
    report(MemoryOut.of_memory(memory), sentence, as_json)
