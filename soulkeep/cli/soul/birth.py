"""Creating, founding and deleting souls."""

from pathlib import Path
from typing import Annotated, Any

import typer

from governance.services.interview import found_soul
from governance.services.souls import create_soul, delete_soul
from memory.inner_life.interview import ROUNDS
from memory.inner_life.schemas.founding import Answers, Charter
from memory.inner_life.services.drafting import draft_charter
from orgs.access import Access
from orgs.scopes import Level
from orgs.selectors.access import on_behalf_of
from orgs.selectors.scopes import access_scope
from orgs.tenancy import org_transaction
from soulkeep.cli.base import command, operator
from soulkeep.cli.options import SoulArgument, SoulScopeOption, YesFlag
from soulkeep.cli.output import report, report_panel, warn
from soulkeep.cli.soul import app
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.schemas import Input
from soulkeep.lib.terminal import ask, comma_list, confirm, note, pointless_option, working
from soulkeep.portability.services.archives import erase_soul
from souls.dna import Personality
from souls.schemas import NewSoul, SoulSummary, merge
from souls.selectors.souls import access_soul
from souls.selectors.templates import pick_template, visible_templates

ARCHETYPE = "The Companion"
IN_THE_DATABASE = "souls live in the database, where `soulkeep soul list` finds them"
Name = Annotated[str | None, typer.Argument(help="Asked for if it is left out.")]
Archetype = Annotated[str | None, typer.Option("--archetype", "-a", help=f"Default: {ARCHETYPE}.")]
ValuesOption = Annotated[str | None, typer.Option("--values", "-v", help="Comma-separated.")]
Config = Annotated[
    Path | None,
    typer.Option("--config", "-c", "--from-file", "-f", help="A YAML or JSON birth config."),
]
Trait = Annotated[float | None, typer.Option(help="From 0 to 1.")]
DirOption = Annotated[str | None, pointless_option("--dir", "-d", instead=IN_THE_DATABASE)]
FormatOption = Annotated[str | None, pointless_option("--format", instead=IN_THE_DATABASE)]
KEEP, SKIP = "keep", "skip"


@command(app)
def create(
    template: Annotated[
        str, typer.Option("--template", "-t", help="See `soulkeep template list`.")
    ],
    name: Annotated[str | None, typer.Option("--name", "-n", help="By default, its own.")] = None,
    scope: SoulScopeOption = None,
    directory: DirOption = None,
    file_format: FormatOption = None,
) -> None:
    """Create a soul from a role template."""
    if name is None:
        name = pick_template(visible_templates(operator()), template).blueprint.name
    _create({"name": name, "template": template, "scope": scope})


@command(app)
def birth(
    name: Name = None,
    archetype: Archetype = None,
    values: ValuesOption = None,
    config: Config = None,
    traits: Annotated[str | None, typer.Option("--traits", "-t", help="As in O:0.9,C:0.8.")] = None,
    openness: Trait = None,
    conscientiousness: Trait = None,
    extraversion: Trait = None,
    agreeableness: Trait = None,
    neuroticism: Trait = None,
    scope: SoulScopeOption = None,
    output: Annotated[
        str | None, pointless_option("--output", "-o", instead=IN_THE_DATABASE)
    ] = None,
) -> None:
    """Create a soul from flags, a config file or both; flags win."""
    long_flags = [openness, conscientiousness, extraversion, agreeableness, neuroticism]
    ocean = _traits(traits) | _given(dict(zip(Personality.model_fields, long_flags, strict=True)))
    flags = {"name": name, "archetype": archetype, "values": comma_list(values), "scope": scope}
    fields = merge(_config(config), _given(flags | {"ocean": ocean or None}))
    _create({"archetype": ARCHETYPE} | fields)


@command(app)
def init(
    name: Name = None,
    archetype: Archetype = None,
    values: ValuesOption = None,
    config: Config = None,
    scope: SoulScopeOption = None,
    directory: DirOption = None,
    file_format: FormatOption = None,
    setup: Annotated[
        str | None, pointless_option("--setup", "-s", instead="use `soulkeep connect`")
    ] = None,
) -> None:
    """Create a soul, as `birth` does, with curiosity, empathy and honesty as default values."""
    defaults = {"archetype": ARCHETYPE, "values": ["curiosity", "empathy", "honesty"]}
    flags = {"name": name, "archetype": archetype, "values": comma_list(values), "scope": scope}
    _create(defaults | _config(config) | _given(flags))


@command(app)
def delete(
    soul: SoulArgument,
    erase: Annotated[bool, typer.Option("--erase", help="Revoke its archives too.")] = False,
    yes: YesFlag = False,
) -> None:
    """Delete a soul, with everyone's memory in it and its chain. By default its archives stay."""
    access = operator()
    found = access_soul(access, soul)
    if not (yes or found.is_root):
        confirm(f"Delete {found.name} and all of its memory{' and archives' * erase}, for good?")
    with working("Deleting…"):
        deleted = (erase_soul if erase else delete_soul)(access, str(found.id))
    report(SoulSummary.of(deleted), f"{deleted.name} is {'erased' if erase else 'deleted'}.")


@command(app)
def found(
    answers: Annotated[
        Path | None, typer.Option(help="YAML or JSON, in place of being asked.")
    ] = None,
    scope: SoulScopeOption = None,
    heartbeat: Annotated[bool, typer.Option("--heartbeat", help="Turn its heartbeat on.")] = False,
    user: Annotated[str | None, typer.Option("--user", help="The founder's user_id.")] = None,
    yes: YesFlag = False,
) -> None:
    """Found a soul by interview: three rounds of questions, then a review of its axioms."""
    access = on_behalf_of(operator(), user)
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
        warn(line)
    if not yes:
        note(draft.seed)
        charter = _reviewed(charter)
        confirm(f"Found {charter.name}?")
    founded = found_soul(access, charter)
    waits = f" Its axioms wait for a second admin, as proposal {founded.amendment_id}."
    report(founded, f"Founded {founded.name} ({founded.id}).{waits * (not founded.axioms)}")


def _create(fields: dict[str, Any]) -> None:
    access = operator()
    name = fields["name"] if "name" in fields else ask("The soul's name")
    soul = create_soul(access, NewSoul.read(fields | {"name": name}))
    try:
        access_soul(access, soul.name)
    except Conflict:
        warn(f"Another soul is named {soul.name}, so both must now be named by id.")
    report_panel(
        SoulSummary.of(soul),
        f"{soul.name} is born",
        {"Id": soul.id, "DID": soul.did, "Scope": soul.scope},
    )


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _config(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    if path.suffix.lower() in {".soul", ".md"}:
        raise Invalid(
            f"{path} is not a birth config, which is YAML or JSON; use `soulkeep soul import`."
        )
    document = load_file(path)
    if not isinstance(document, dict):
        raise Invalid(f"{path} must hold named fields, such as `name: Aria`.")
    return document


def _traits(text: str | None) -> dict[str, float]:
    by_initial = {name[0]: name for name in Personality.model_fields}
    try:
        pairs = (item.split(":") for item in comma_list(text) or [])
        return {by_initial[initial.strip().lower()]: float(value) for initial, value in pairs}
    except (KeyError, ValueError):
        raise Invalid("--traits takes the letters O, C, E, A and N, as in O:0.9,C:0.8.") from None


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
