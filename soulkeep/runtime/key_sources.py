"""Where the master key comes from: a setting, a file, a command or a key service.

Settings read this, so it must not read them. No error quotes what a command or a service said,
since that may hold the key.
"""

import os
import signal
import subprocess
from contextlib import suppress
from typing import Literal, NamedTuple

from django.core.exceptions import ImproperlyConfigured

from soulkeep.environment import SHORTEST_SECRET, Options
from soulkeep.lib.errors import Unavailable

Which = Literal["master_key", "previous_master_key"]


class GivenKey(NamedTuple):
    """Both are empty if the environment gives none, and so leaves it to the home's own file."""

    secret: str | None = None
    source: str = ""


def fetch(options: Options, which: Which) -> GivenKey:
    name = f"SOULKEEP_{which.upper()}"
    ways = {way: getattr(options, which + way.lower()) for way in ("", "_COMMAND", "_WRAPPED")}
    given = [way for way, value in ways.items() if value]
    if not given:
        return GivenKey()
    settings = [_as_it_was_set(name + way) for way in given]
    if len(given) > 1:
        raise ImproperlyConfigured(f"Set only one of {' and '.join(settings)}.")
    [way], [setting] = given, settings
    try:
        if way == "_COMMAND":
            printed = _run(ways[way], options.master_key_seconds)
            return GivenKey(_checked(printed), f"the command in {setting}")
        if way == "_WRAPPED":
            # Its clients are slow to import, and most installations have no use for them.
            from soulkeep.runtime.key_services import KeyService

            service = KeyService.chosen(options)
            unwrapped = service.unwrap(ways[way])
            return GivenKey(_checked(unwrapped), f"{service.name}, which unwraps {setting}")
    except Unavailable as error:
        raise ImproperlyConfigured(f"{setting}: {error.detail}") from None
    return GivenKey(ways[way], setting if setting == name else f"the file {os.environ[setting]}")


def _as_it_was_set(name: str) -> str:
    return f"{name}_FILE" if os.environ.get(f"{name}_FILE") else name


def _run(command: str, seconds: int) -> bytes:
    # In a session of its own, so that a whole pipeline can be ended.
    with subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            printed, _ = process.communicate(timeout=seconds)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise Unavailable(
                    f"It did not end within {seconds} s; SOULKEEP_MASTER_KEY_SECONDS allows more."
                ) from None
            raise
    if process.returncode:
        causes = {126: "Its program may not be run", 127: "Its program was not found"}
        cause = causes.get(process.returncode, f"It failed with status {process.returncode}")
        raise Unavailable(f"{cause}; run it yourself, as this user, to see what it says.")
    return printed


def _checked(given: bytes) -> str:
    try:
        secret = given.decode().strip()
    except UnicodeDecodeError:
        raise Unavailable("The key that it gave is not UTF-8 text.") from None
    if len(secret) < SHORTEST_SECRET:
        raise Unavailable(f"It must give a key of at least {SHORTEST_SECRET} characters.")
    # A banner or a warning would become part of the key, and another day it would differ.
    if len(secret.splitlines()) > 1:
        raise Unavailable("It must give the key alone, on one line.")
    return secret
