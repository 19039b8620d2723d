"""Commands for a deployment: its three processes, which never migrate, and their upkeep."""

from typing import Annotated

import typer

from memory.embedders import EmbedderUnavailable, current_embedder
from soulkeep.lib.errors import Invalid, Unavailable
from soulkeep.lib.terminal import JsonFlag, report, say, showing_progress, working
from soulkeep.runtime import daemons, installation, rotation

app = typer.Typer()

# Within the 30 seconds that service managers commonly allow before they kill.
GRACE_SECONDS = 25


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
    """Download the embedding model now, so that no start needs the network."""
    embedder = current_embedder()
    try:
        with working(f"Fetching {embedder.name}…"):
            embedder.load(download=True)
    except EmbedderUnavailable as error:
        raise Unavailable(str(error)) from None
    say(f"{embedder.name} is ready.")


@app.command("rotate-master-key")
def rotate_master_key(as_json: JsonFlag = False) -> None:
    """Seal every stored secret under a new master key. It is safe to interrupt and run again."""
    with installation.ready(), showing_progress():
        rotated = rotation.rotate()
    sentence = f"Secrets resealed: {rotated.resealed:,}. " + (
        f"Back up the new key; earlier backups need the old one, now in {rotated.retired_key}."
        if rotated.retired_key
        else "Only earlier backups need the previous key now."
    )
    report(rotated._asdict(), sentence, as_json)
