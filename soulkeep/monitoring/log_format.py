"""Log lines that are safe to ship anywhere. Settings read this, so it must not read them."""

import json
import logging
import re
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from soulkeep.lib.logs import current_facts

_OURS = ("soulkeep", "workers", "governance", "memory", "souls", "orgs")
# These speak of processes and connections. Any other library may quote a path, a request or a
# document, so its lines say only where they came from.
_HARMLESS = ("gunicorn.error", "uvicorn.error", "celery.beat", "celery.worker.consumer")
_QUOTED = tuple(f"{name}." for name in (*_OURS, *_HARMLESS))
WITHHELD = "A library's message is withheld, since it may quote a request."


def configuration(style: str, level: str) -> dict[str, Any]:
    """`LOGGING`."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"safe": {"()": SafeFormatter, "as_json": style == "json"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{name: {"level": level.upper()} for name in _OURS},
            "gunicorn.error": {"handlers": ["stderr"], "propagate": False},
            # Its warnings are every 4xx.
            "django.request": {"level": "ERROR"},
        },
    }


class SafeFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        line = _safe_fields(record)
        return json.dumps(line, default=repr) if self._as_json else _as_text(**line)


def _safe_fields(record: logging.LogRecord) -> dict[str, Any]:
    line: dict[str, Any] = {
        "event": WITHHELD,
        "timestamp": f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        "level": record.levelname.lower(),
        "logger": record.name,
        **current_facts(),
        "pid": record.process,
    }
    if f"{record.name}.".startswith(_QUOTED):
        line.update(getattr(record, "facts", {}), event=record.getMessage())
    else:
        line.update(source=f"{record.pathname}:{record.lineno}")
    if record.exc_info and (error := record.exc_info[1]):
        line.update(error=type(error).__name__, exception="".join(_places(error)).rstrip())
    return line


def _as_text(
    event: str, timestamp: str, level: str, logger: str, exception: str = "", **facts: object
) -> str:
    pairs = " ".join(
        f"{name}={value!r}" if re.search(r"""[\s='"]""", str(value)) else f"{name}={value}"
        for name, value in sorted(facts.items())
    )
    return f"{timestamp} [{level:9}] {event} [{logger}] {pairs}\n{exception}".rstrip()


def _places(error: BaseException) -> Iterator[str]:
    """A traceback without its messages, which may quote memory text."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in seen:
        seen.append(cause)
        yield f"{type(cause).__name__}, at:\n"
        yield from traceback.format_tb(cause.__traceback__)
        cause = cause.__cause__ or cause.__context__
