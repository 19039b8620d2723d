"""The commands that create and delete souls."""

from pathlib import Path
from typing import Annotated, Any

import typer

from governance.services.souls import create_soul, delete_soul
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.identity import SoulArgument
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.terminal import (
    JsonFlag,
    YesFlag,
    ask,
    comma_list,
    confirm,
    note,
    pointless_option,
    print_json,
    print_panel,
    report,
    working,
)
from souls.dna import Personality
from souls.schemas import NewSoul, SoulSummary, merge
from souls.selectors.souls import access_soul
from souls.selectors.templates import pick_template, visible_templates

app = typer.Typer()

ARCHETYPE = "The Companion"
IN_THE_DATABASE = "souls live in the database, where `soulkeep soul list` finds them"

Name = Annotated[str | None, typer.Argument(help="Asked for if it is left out.")]
Archetype = Annotated[str | None, typer.Option("--archetype", "-a", help=f"Default: {ARCHETYPE}.")]
ValuesOption = Annotated[str | None, typer.Option("--values", "-v", help="Comma-separated.")]
Config = Annotated[
    Path | None,
    typer.Option("--config", "-c", "--from-file", "-f", help="A YAML or JSON birth config."),
]
ScopeOption = Annotated[str | None, typer.Option(help="Who may use it; org:* is everyone.")]
Trait = Annotated[float | None, typer.Option(help="From 0 to 1.")]
DirOption = Annotated[str | None, pointless_option("--dir", "-d", instead=IN_THE_DATABASE)]
FormatOption = Annotated[str | None, pointless_option("--format", instead=IN_THE_DATABASE)]


@app.command()
def create(
    template: Annotated[
        str, typer.Option("--template", "-t", help="See `soulkeep template list`.")
    ],
    name: Annotated[str | None, typer.Option("--name", "-n", help="By default, its own.")] = None,
    scope: ScopeOption = None,
    directory: DirOption = None,
    file_format: FormatOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a soul from a role template."""
    if name is None:
        name = pick_template(visible_templates(operator(org)), template).blueprint.name
    _create({"name": name, "template": template, "scope": scope}, org, as_json)


@app.command()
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
    scope: ScopeOption = None,
    output: Annotated[
        str | None, pointless_option("--output", "-o", instead=IN_THE_DATABASE)
    ] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a soul from flags, a config file or both; flags win."""
    long_flags = [openness, conscientiousness, extraversion, agreeableness, neuroticism]
    ocean = _traits(traits) | _given(dict(zip(Personality.model_fields, long_flags, strict=True)))
    flags = {"name": name, "archetype": archetype, "values": comma_list(values), "scope": scope}
    fields = merge(_config(config), _given(flags | {"ocean": ocean or None}))
    _create({"archetype": ARCHETYPE} | fields, org, as_json)


@app.command()
def init(
    name: Name = None,
    archetype: Archetype = None,
    values: ValuesOption = None,
    config: Config = None,
    scope: ScopeOption = None,
    directory: DirOption = None,
    file_format: FormatOption = None,
    setup: Annotated[
        str | None,
        pointless_option("--setup", "-s", instead="use `soulkeep connect`"),
    ] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Create a soul, as `birth` does, with curiosity, empathy and honesty as default values."""
    defaults = {"archetype": ARCHETYPE, "values": ["curiosity", "empathy", "honesty"]}
    flags = {"name": name, "archetype": archetype, "values": comma_list(values), "scope": scope}
    _create(defaults | _config(config) | _given(flags), org, as_json)


@app.command()
def delete(
    soul: SoulArgument, yes: YesFlag = False, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Delete a soul, with everyone's memory in it and its chain. Its archives stay."""
    access = operator(org)
    found = access_soul(access, soul)
    if not (yes or found.is_root):
        confirm(f"Delete {found.name} and all of its memory, for good?")
    with working("Deleting…"):
        deleted = delete_soul(access, str(found.id))
    report(SoulSummary.of(deleted), f"{deleted.name} is deleted.", as_json)


def _create(fields: dict[str, Any], org: str | None, as_json: bool) -> None:
    access = operator(org)
    name = fields["name"] if "name" in fields else ask("The soul's name")
    soul = create_soul(access, NewSoul.parse(fields | {"name": name}))
    try:
        access_soul(access, soul.name)
    except Conflict:
        note(f"Another soul is named {soul.name}, so both must now be named by id.", style="yellow")
    if as_json:
        print_json(SoulSummary.of(soul))
    else:
        print_panel(f"{soul.name} is born", {"Id": soul.id, "DID": soul.did, "Scope": soul.scope})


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
