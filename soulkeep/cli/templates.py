"""`soulkeep template`."""

from pathlib import Path

import typer

from orgs.selectors.orgs import all_orgs
from soulkeep.cli.base import OrgOption, operator
from soulkeep.lib.documents import read_text
from soulkeep.lib.terminal import JsonFlag, print_json, print_table, say
from souls.schemas import NewTemplate
from souls.selectors.templates import (
    Template,
    built_in_templates,
    pick_template,
    visible_templates,
)
from souls.services.templates import remove_template, save_template

app = typer.Typer()


@app.command("list")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List the built-in templates and the org's own."""
    found = [template.described() for template in _templates(org).values()]
    if as_json:
        print_json(found)
        return
    print_table(
        ["Template", "Archetype", "Role", "Scope", "From"],
        [(t.slug, t.archetype, t.role, t.scope, t.origin) for t in found],
        empty="No templates.",
    )


@app.command()
def show(name: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Print a template's YAML, which is a good start for your own."""
    template = pick_template(_templates(org), name)
    if as_json:
        print_json(template.described())
    else:
        say("\n".join(template.source.splitlines()))


@app.command()
def add(file: Path, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Add a template from a YAML file, or replace the org's own of that name."""
    template, is_new = save_template(operator(org), NewTemplate.of(source=read_text(file)))
    if as_json:
        print_json(template.described())
    else:
        say(f"{'Added' if is_new else 'Replaced'} the template {template.slug}.")


@app.command()
def remove(name: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Remove one of the org's own templates. Souls made from it do not change."""
    template = remove_template(operator(org), name)
    if as_json:
        print_json(template.described())
    else:
        say(f"Removed the template {template.slug}.")


def _templates(org: str | None) -> dict[str, Template]:
    """The built-in ones can be looked at before an org is chosen, or exists."""
    if org is None and len(all_orgs()) != 1:
        return built_in_templates()
    return visible_templates(operator(org))
