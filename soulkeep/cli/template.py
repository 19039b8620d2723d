"""`soulkeep template`."""

from pathlib import Path

import typer

from orgs.selectors.orgs import all_orgs
from soulkeep.cli.base import command, named_org, operator
from soulkeep.cli.output import report, report_table
from soulkeep.lib.documents import read_text
from souls.schemas import NewTemplate
from souls.selectors.templates import Template, built_in_templates, pick_template, visible_templates
from souls.services.templates import remove_template, save_template

app = typer.Typer()


@command(app, "list")
def list_() -> None:
    """List the built-in templates and the org's own."""
    found = [template.described() for template in _templates().values()]
    report_table(
        found,
        ["Template", "Archetype", "Role", "Scope", "From"],
        [(t.slug, t.archetype, t.role, t.scope, t.origin) for t in found],
        empty="No templates.",
    )


@command(app)
def show(name: str) -> None:
    """Print a template's YAML, which is a good start for your own."""
    template = pick_template(_templates(), name)
    report(template.described(), "\n".join(template.source.splitlines()))


@command(app)
def add(file: Path) -> None:
    """Add a template from a YAML file, or replace the org's own of that name."""
    template, is_new = save_template(operator(), NewTemplate.of(source=read_text(file)))
    report(
        template.described(), f"{'Added' if is_new else 'Replaced'} the template {template.slug}."
    )


@command(app)
def remove(name: str) -> None:
    """Remove one of the org's own templates. Souls made from it do not change."""
    template = remove_template(operator(), name)
    report(template.described(), f"Removed the template {template.slug}.")


def _templates() -> dict[str, Template]:
    """The built-in ones can be looked at before an org is chosen, or exists."""
    if named_org() is None and len(all_orgs()) != 1:
        return built_in_templates()
    return visible_templates(operator())
