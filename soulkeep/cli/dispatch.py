"""Running a command line, and turning whatever goes wrong into one sentence."""

import re
from functools import cache

import django
import typer
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import OperationalError
from typer.core import TyperGroup

from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.schemas import is_storable
from soulkeep.lib.terminal import note

_SWITCH = re.compile("`(copy|accept_tampered|confirm|i_mean_it)`")


def run(arguments: list[str]) -> int:
    """Run a command and return its exit code. A user's error is one sentence, and code 1."""
    try:
        return _dispatch(arguments)
    except (Refusal, ImproperlyConfigured) as error:
        message = _in_flags(str(error))
    except typer.TyperException as error:
        message = error.format_message()
    except typer.Abort:
        message = "Cancelled; nothing was changed."
    except OperationalError as error:
        message = f"The database failed: {error}"
    except OSError as error:
        message = f"{error.filename or 'The system'}: {error.strerror or error}."
    if message:
        note(" ".join(message.split()), style="red")
    return 1


def _in_flags(message: str) -> str:
    """Services name a request's fields, and a command's user knows them as flags."""
    return _SWITCH.sub(lambda found: "--" + found[1].replace("_", "-"), message)


@cache
def _command() -> TyperGroup:
    django.setup()
    from soulkeep.cli.tree import app  # Its models can be imported only now.

    return typer.main.get_group(app)


def _dispatch(arguments: list[str]) -> int:
    if not all(map(is_storable, arguments)):
        raise Invalid("An argument is not valid Unicode text.")
    command = _command()
    if arguments and arguments[0] in get_commands().keys() - command.commands.keys():
        execute_from_command_line(["soulkeep", *arguments])
        return 0
    return command.main(arguments or ["--help"], "soulkeep", standalone_mode=False) or 0
