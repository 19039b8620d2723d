"""Working behind a connection pooler, such as PgBouncer in transaction mode."""

from typing import Any

from django.conf import settings


def configure_for_pooler(*, connection: Any, **signal_details: object) -> None:
    """Unless told otherwise, prepare no statements there: the next transaction may get another
    server connection, on which a statement's name means nothing, or means another statement.
    """
    if settings.PREPARE_STATEMENTS is None:
        link = connection.connection
        [(server_pid,)] = link.execute("SELECT pg_backend_pid()", prepare=False)
        if server_pid != link.info.backend_pid:  # A pooler gives its clients ids of its own.
            link.prepare_threshold = None
