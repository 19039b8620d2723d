"""The `soulkeep` command. Each group of commands is the module of its name."""

from typing import Annotated

import typer

from soulkeep import __version__
from soulkeep.cli import (
    archive,
    attachment,
    backups,
    company,
    decision,
    editors,
    engine,
    hold,
    key,
    knowledge,
    org,
    review,
    schedule,
    scope,
    server,
    soul,
    template,
    user,
    webhook,
)
from soulkeep.cli.org import files, proof, settings  # noqa: F401 (they add their commands)
from soulkeep.cli.soul import (  # noqa: F401 (they add their commands)
    birth,
    evolution,
    exporting,
    fields,
    identity,
    importing,
    inner_life,
    learning,
    memories,
    profiles,
    rehearsal,
    routines,
)
from soulkeep.lib.terminal import say

app = typer.Typer(add_completion=False)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"soulkeep {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show it.")
    ] = False,
) -> None:
    """Identity and memory for a company's AI agents. Django's own commands work here too."""


for _module in (server, backups, editors):
    app.add_typer(_module.app)
app.add_typer(org.app, name="org")
app.add_typer(soul.app, name="soul")
app.add_typer(archive.app, name="archive")
app.add_typer(attachment.app, name="attachment")
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(template.app, name="template")
app.add_typer(user.app, name="user")
app.add_typer(company.app, name="company")
app.add_typer(scope.app, name="scope")
app.add_typer(key.app, name="key")
app.add_typer(review.app, name="review")
app.add_typer(decision.app, name="decision")
app.add_typer(schedule.app, name="schedule")
app.add_typer(engine.app, name="engine")
app.add_typer(hold.app, name="hold")
app.add_typer(webhook.app, name="webhook")
