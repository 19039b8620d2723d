"""`soulkeep soul found`."""

from pathlib import Path
from typing import Annotated

import typer

from governance.services.interview import found_soul
from memory.inner_life.interview import ROUNDS
from memory.inner_life.schemas.founding import Answers, Charter
from memory.inner_life.services.drafting import draft_charter
from orgs.access import Access
from orgs.scopes import Level
from orgs.selectors.access import on_behalf_of
from orgs.selectors.scopes import access_scope
from orgs.tenancy import org_transaction
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.birth import ScopeOption
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Input
from soulkeep.lib.terminal import JsonFlag, YesFlag, ask, confirm, note, report, working

app = typer.Typer()

KEEP, SKIP = "keep", "skip"


@app.command()
def found(
    answers: Annotated[
        Path | None, typer.Option(help="YAML or JSON, in place of being asked.")
    ] = None,
    scope: ScopeOption = None,
    heartbeat: Annotated[bool, typer.Option("--heartbeat", help="Turn its heartbeat on.")] = False,
    user: Annotated[str | None, typer.Option("--user", help="The founder's user_id.")] = None,
    yes: YesFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Found a soul by interview: three rounds of questions, then a review of its axioms."""
    access = on_behalf_of(operator(org), user)
    if user and access.person is None:
        raise Invalid("--user names nobody in this org.")
    if scope:  # Before any question, so that no answer is wasted.
        with org_transaction(access.org.id):
            access_scope(access, scope, need=Level.WRITE)
    given = Answers.parse(load_file(answers)) if answers else _interview(access)
    with working("Drafting…"):
        draft = draft_charter(access, given)
    charter = Charter.parse(draft.charter.model_dump() | {"scope": scope, "heartbeat": heartbeat})
    for line in draft.notes + ["`founder` is kept only with --user."] * bool(
        charter.founder and not user
    ):
        note(line, style="yellow")
    if not yes:
        note(draft.seed)
        charter = _reviewed(charter)
        confirm(f"Found {charter.name}?")
    founded = found_soul(access, charter)
    waits = f" Its axioms wait for a second admin, as proposal {founded.amendment_id}."
    report(
        founded, f"Founded {founded.name} ({founded.id}).{waits * (not founded.axioms)}", as_json
    )


def _interview(access: Access) -> Answers:
    given = {}
    for number, round_ in enumerate(ROUNDS, 1):
        note(f"Round {number} of {len(ROUNDS)}: {round_.title}", style="cyan")
        for question in round_.questions:
            if question.field != "founder" or access.person:
                is_needed = Answers.model_fields[question.field].is_required()
                asked = f"{question.text} (such as “{question.example}”)"
                answer = _until_valid(Answers, question.field, asked, None if is_needed else SKIP)
                given[question.field] = "" if answer == SKIP and not is_needed else answer
    return Answers.parse(given)


def _reviewed(charter: Charter) -> Charter:
    axioms: list[str] = []
    for number, axiom in enumerate(charter.axioms, 1):
        note(f"Axiom {number}. {axiom}")
        while (chosen := _kept_or_retyped("axioms", axiom)).casefold() in map(str.casefold, axioms):
            note("An earlier axiom says just that.", style="red")
        axioms.append(chosen)
    note(f"Self-description: {charter.persona}")
    persona = _kept_or_retyped("persona", charter.persona)
    return Charter.parse(charter.model_dump() | {"axioms": axioms, "persona": persona})


def _kept_or_retyped(field: str, drafted: str) -> str:
    answer = _until_valid(Charter, field, "Press Enter to keep it, or type its new wording", KEEP)
    if answer.lower() in {"n", "no"}:
        return _until_valid(Charter, field, "Its new wording", None)
    return drafted if answer.lower() in {KEEP, "y", "yes", "ok"} else answer


def _until_valid(shape: type[Input], field: str, question: str, default: str | None) -> str:
    """One slip must not cost all the answers before it."""
    while True:
        answer = ask(question, default=default)
        try:
            shape.parse({field: [answer] if field == "axioms" else answer})
        except Invalid as refusal:
            if faults := [e.message for e in refusal.errors if e.field.startswith(field)]:
                note(faults[0], style="red")
                continue
        return answer
