"""Until its erasures have been replayed, a restored database must not be served."""

from django.db import connection

from soulkeep.lib.errors import Unavailable

# An empty table, which exists only for that time.
UNFINISHED = "soulkeep_unfinished_restore"


def require_no_unfinished_restore() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [UNFINISHED])
        if cursor.fetchone()[0]:
            raise Unavailable(
                "A restore has not finished, so the database may hold what was erased; wait for "
                "it, or run `soulkeep restore` again."
            )
