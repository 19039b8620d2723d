"""What an agent is told when a call fails."""

import logging
import traceback

from django.db import IntegrityError, InterfaceError, OperationalError
from psycopg.errors import ForeignKeyViolation

from soulkeep.lib.errors import JUST_DELETED, Conflict, Refusal, Unavailable

logger = logging.getLogger(__name__)


def as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case IntegrityError(__cause__=ForeignKeyViolation()):
            return Conflict(JUST_DELETED)
    # Only where it happened: the error's own message may quote memory text.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("An MCP request failed with %s:\n%s", type(error).__name__, frames)
    if isinstance(error, InterfaceError | OperationalError):
        return Unavailable("The database could not serve this request; try again shortly.")
    return Unavailable("The server failed; its log has the cause.")
