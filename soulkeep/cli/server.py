"""Commands that run and keep an installation. `web`, `worker` and `scheduler` never migrate."""

from typing import Annotated

import typer

from memory.embedders import EmbedderUnavailable
from memory.fetching import downloads
from soulkeep.cli.base import command
from soulkeep.cli.output import report_table
from soulkeep.lib.errors import Invalid, Unavailable
from soulkeep.lib.terminal import say, working
from soulkeep.runtime import daemons, doctor, installation, up

app = typer.Typer()

# Within the 30 seconds that service managers commonly allow before they kill.
GRACE_SECONDS = 25


@app.command("up")
def run_everything(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    demo: Annotated[bool, typer.Option(help="Create a demo org if there is no org.")] = True,
) -> None:
    """Run the database, broker, web server, worker and scheduler, until Ctrl-C."""
    up.run(port=port, with_demo=demo)


@command(app, "doctor", on_org=False, opens_database=False)
def check_installation(
    fix: Annotated[bool, typer.Option("--fix", help="Create what is missing.")] = False,
) -> None:
    """Check the installation, and say how to mend it. Exits 1 if something is wrong."""
    findings = doctor.examine(fix=fix)
    healthy = all(finding.status != "failed" for finding in findings)
    report_table(
        {"ok": healthy, "checks": [finding._asdict() for finding in findings]},
        ["Check", "Status", "Detail"],
        findings,
        empty="",
    )
    if not healthy:
        raise typer.Exit(1)


@app.command()
def migrate() -> None:
    """Bring the database's tables, policies and privileges up to date."""
    with installation.ready():
        say("The database is up to date.")


@app.command()
def web(
    bind: Annotated[str, typer.Option(help="HOST:PORT to listen on.")] = "127.0.0.1:8000",
) -> None:
    """Serve REST, MCP, the gateway and the console."""
    host, _, port = bind.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise Invalid("--bind must look like 127.0.0.1:8000.")
    installation.check_fit_to_serve()
    daemons.web(bind, grace_seconds=GRACE_SECONDS).replace_this_process()


@app.command()
def worker(
    threads: Annotated[int, typer.Option(min=1, help="Jobs at a time.")] = daemons.WORKER_THREADS,
) -> None:
    """Run background jobs. Any number of workers may share a database."""
    installation.check_fit_to_serve()
    daemons.worker(threads).replace_this_process()


@app.command()
def scheduler() -> None:
    """Wake the workers for what is due. One is enough, and two do no harm."""
    installation.check_fit_to_serve()
    daemons.scheduler().replace_this_process()


@app.command("fetch-model")
def fetch_model() -> None:
    """Download the models for recall and for facts now, so that no start needs the network."""
    models = downloads()
    try:
        for name, download in models.items():
            with working(f"Fetching {name}…"):
                download()
    except EmbedderUnavailable as error:
        raise Unavailable(str(error)) from None
    say(f"These are ready: {', '.join(models)}.")
