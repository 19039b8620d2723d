"""What a caller is told when a request fails, at every door."""

import logging
import traceback

from django.db import IntegrityError, InterfaceError, OperationalError
from psycopg.errors import ForeignKeyViolation

from soulkeep.lib.errors import JUST_DELETED, Conflict, Refusal, Unavailable

logger = logging.getLogger(__name__)

# Those that are no fault of our code.
FORESEEN = (Refusal, InterfaceError, OperationalError)
FAILED = "The server failed; its log has the cause."


def foreseen_refusal(error: BaseException | None) -> Refusal | None:
    match error:
        case Refusal():
            return error
        case IntegrityError(__cause__=ForeignKeyViolation()):
            return Conflict(JUST_DELETED)
        case InterfaceError() | OperationalError():
            # Its class names the SQLSTATE; its message may quote memory text.
            logger.error("The database failed a request: %s", type(error.__cause__).__name__)
            return Unavailable("The database could not serve this request; try again shortly.")
    return None


def as_refusal(error: Exception) -> Refusal:
    if refusal := foreseen_refusal(error):
        return refusal
    # Only where it happened: the error's own message may quote memory text.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s:\n%s", type(error).__name__, frames)
    return Unavailable(FAILED)
