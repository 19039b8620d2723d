"""Trying a proposed change out before approving it."""

from difflib import unified_diff
from typing import Annotated
from uuid import UUID

import typer

from governance.rehearsal.schemas import Questions, Rehearsing
from governance.rehearsal.selectors import access_rehearsable, saved_questions
from governance.rehearsal.services import rehearse, save_questions
from soulkeep.cli.base import command, operator, wants_json
from soulkeep.cli.options import SoulArgument
from soulkeep.cli.output import report, report_rows, warn
from soulkeep.cli.soul import app
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import print_json, say, working
from souls.selectors.souls import access_soul


@command(app, "rehearse")
def rehearse_mutation(
    soul: SoulArgument,
    mutation: Annotated[UUID, typer.Argument(help="A proposal's id, from `evolve --list`.")],
    ask: Annotated[
        list[str] | None, typer.Option(help="In place of the saved questions; repeatable.")
    ] = None,
) -> None:
    """Show how a proposal would change the prompt and, with a model, some answers."""
    access = operator()
    if access_rehearsable(access, mutation).soul != access_soul(access, soul):
        raise Invalid("That proposal is for another soul.")
    with working("Rehearsing…"):
        result = rehearse(access, mutation, Rehearsing.of(questions=ask or None))
    if wants_json():
        print_json(result)
        return
    before, after = result.prompt_before.splitlines(), result.prompt_after.splitlines()
    changes = unified_diff(before, after, "before", "after", lineterm="")
    say("\n".join(changes) or "The prompt stays the same.")
    columns = {"Question": "question", "Before": "before", "After": "after"}
    report_rows(result.answers, columns, empty="No question was answered.")
    warn(*filter(None, [result.problem]))


@command(app)
def questions(
    soul: SoulArgument,
    new: Annotated[list[str] | None, typer.Argument(help="To save in their place.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Keep none.")] = False,
) -> None:
    """Show or replace the questions that a rehearsal asks by default."""
    if new and clear:
        raise Invalid("Give questions or --clear, not both.")
    access = operator()
    if new or clear:
        save_questions(access, soul, Questions.of(questions=new or []))
    saved = saved_questions(access, soul)
    report({"questions": saved}, "\n".join(saved) or "No saved questions.")
