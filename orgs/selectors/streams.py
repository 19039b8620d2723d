from collections.abc import Iterator

from django.db.models import QuerySet

from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.pages import Row, slices


def every_row(access: Access, rows: QuerySet[Row]) -> Iterator[Row]:
    """No transaction stays open while a slow client reads."""
    remaining = slices(rows, 1000)
    while True:
        with org_transaction(access.org.id):
            found = next(remaining, None)
        if found is None:
            return
        yield from found
