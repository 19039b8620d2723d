"""Log lines that are safe to ship anywhere. Settings read this, so it must not read them."""

import logging
import traceback
from collections.abc import Iterator
from typing import Any

from structlog.dev import ConsoleRenderer
from structlog.processors import JSONRenderer, TimeStamper
from structlog.stdlib import ProcessorFormatter, add_log_level, add_logger_name
from structlog.typing import EventDict, Processor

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
        "formatters": {"safe": {"()": formatter, "style": style}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{name: {"level": level.upper()} for name in _OURS},
            "gunicorn.error": {"handlers": ["stderr"], "propagate": False},
            # Its warnings are every 4xx, and pypdf's every oddity in a document.
            "django.request": {"level": "ERROR"},
            "pypdf": {"level": "CRITICAL"},
        },
    }


def formatter(style: str) -> logging.Formatter:
    renderer: Processor = (
        JSONRenderer() if style == "json" else ConsoleRenderer(colors=False, pad_event_to=0)
    )
    return ProcessorFormatter(
        foreign_pre_chain=[TimeStamper("iso"), add_log_level, add_logger_name, _made_safe],
        processors=[ProcessorFormatter.remove_processors_meta, renderer],
    )


def _made_safe(logger: object, method: str, line: EventDict) -> EventDict:
    record: logging.LogRecord = line["_record"]
    line.update(current_facts(), pid=record.process)
    if f"{record.name}.".startswith(_QUOTED):
        line.update(getattr(record, "facts", {}))
    else:
        line.update(event=WITHHELD, source=f"{record.pathname}:{record.lineno}")
    _, error, _ = line.pop("exc_info", None) or (None, None, None)
    if error:
        line.update(error=type(error).__name__, exception="".join(_places(error)).rstrip())
    return line


def _places(error: BaseException) -> Iterator[str]:
    """A traceback without its messages, which may quote memory text."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in seen:
        seen.append(cause)
        yield f"{type(cause).__name__}, at:\n"
        yield from traceback.format_tb(cause.__traceback__)
        cause = cause.__cause__ or cause.__context__
