"""`rotate-master-key` and `wrap-master-key`."""

from typing import Annotated

import typer

from soulkeep.cli.base import command
from soulkeep.cli.output import report
from soulkeep.environment import Options, read
from soulkeep.lib.crypto import master_secret, new_secret
from soulkeep.lib.errors import Unavailable
from soulkeep.lib.terminal import showing_progress
from soulkeep.runtime import installation, rotation
from soulkeep.runtime.key_services import KeyService

app = typer.Typer()


@command(app, "rotate-master-key", on_org=False, opens_database=False)
def rotate_master_key() -> None:
    """Seal every stored secret under a new master key. It is safe to interrupt and run again."""
    with installation.ready(), showing_progress():
        rotated = rotation.rotate()
    sentence = f"Secrets resealed: {rotated.resealed:,}. " + (
        f"Back up the new key; earlier backups need the old one, now in {rotated.retired_key}."
        if rotated.retired_key
        else "Only earlier backups need the previous key now."
    )
    report(rotated._asdict(), sentence)


@command(app, on_org=False, opens_database=False)
def wrap_master_key(
    new: Annotated[bool, typer.Option("--new", help="Wrap a new key, not the one in use.")] = False,
) -> None:
    """Print the master key as SOULKEEP_KEY_SERVICE wraps it, for SOULKEEP_MASTER_KEY_WRAPPED."""
    service = KeyService.chosen(read(Options))
    secret = (new_secret() if new else master_secret()).encode()
    wrapped = service.wrap(secret)
    # The plain key may be deleted next, so find out now whether these credentials can unwrap.
    if service.unwrap(wrapped) != secret:
        raise Unavailable(f"{service.name} did not give back the key that it had wrapped.")
    report({"wrapped": wrapped}, wrapped)
