"""Running a command line, and turning whatever goes wrong into one sentence."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from soulkeep.cli import tree
from soulkeep.lib.errors import Invalid, Refusal, Unavailable

_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_SWITCH = re.compile("`(copy|accept_tampered|confirm|i_mean_it)`")


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code. A user's error is one sentence, and code 1."""
    try:
        return _dispatch(arguments or ["--help"])
    except Refusal as error:
        message = _in_flags(str(error))
    except typer.TyperException as error:
        message = error.format_message()
    except typer.Abort:
        message = "Cancelled; nothing was changed."
    except OSError as error:
        message = f"{error.filename or 'The system'}: {error.strerror or error}."
    if message:
        from soulkeep.lib.terminal import note

        note(" ".join(message.split()), style="red")
    return 1


def _in_flags(message: str) -> str:
    """Services name a request's fields, and a command's user knows them as flags."""
    return _SWITCH.sub(lambda found: "--" + found[1].replace("_", "-"), message)


def _dispatch(arguments: list[str]) -> int:
    if any(map(_NOT_TEXT.search, arguments)):
        raise Invalid("An argument is not valid Unicode text.")
    name = arguments[0]
    if name.startswith("-") or not tree.needs_django(name) or tree.is_aimed_elsewhere(arguments):
        return _run_ours(arguments)
    with _django_faults():
        from django import setup
        from django.core.management import execute_from_command_line, get_commands

        setup()
        if name in get_commands().keys() - tree.ENTRIES.keys():
            execute_from_command_line(["soulkeep", *arguments])
            return 0
        return _run_ours(arguments)


def _run_ours(arguments: list[str]) -> int:
    command = tree.build(arguments[0], remote_only=tree.is_aimed_elsewhere(arguments))
    if arguments[0] in tree.ENTRIES.keys() - command.commands.keys():
        raise Invalid(f"`{arguments[0]}` runs on the server, and this is only `soulkeep-cli`.")
    return command.main(arguments, "soulkeep", standalone_mode=False) or 0


@contextmanager
def _django_faults() -> Iterator[None]:
    from django.core.exceptions import ImproperlyConfigured
    from django.db import OperationalError

    try:
        yield
    except ImproperlyConfigured as error:
        raise Unavailable(str(error)) from None
    except OperationalError as error:
        raise Unavailable(f"The database failed: {error}") from None
