"""Holding the database's orgs against the key store, before anything is served."""

from collections.abc import Iterable

from django.conf import settings

from memory.services.encrypting import request_encryption
from orgs.access import Access
from orgs.encryption import store
from orgs.encryption.keyring import open_key
from orgs.models import Org
from orgs.services.data_keys import create_org_key
from orgs.tenancy import org_transaction
from soulkeep.backups.manifest import BackedUpOrg
from soulkeep.lib.errors import Unavailable

MOST_NAMED = 5


def prepare() -> None:
    """In this order, so that no key is made in a folder that is plainly the wrong one."""
    check()
    give_first_keys()


def check() -> None:
    keyed = Org.objects.exclude(keyed_at=None).order_by("name")
    require_in_store(keyed)
    for org in keyed:
        if not is_destroyed(org):
            open_key(org.id, org.id, afresh=True)


def require_in_store(keyed: Iterable[Org | BackedUpOrg]) -> None:
    if lacking := [org.name for org in keyed if store.read(org.id, org.id) is None]:
        raise Unavailable(
            f"The key store, {settings.KEY_DIR}, lacks the key of {some_of(lacking)}; set "
            "SOULKEEP_KEY_DIR to the folder that all processes share, or bring the keys back with "
            "`soulkeep restore-keys`."
        )


def give_first_keys() -> None:
    """To the orgs of a release that had no keys. Any number of processes may race to."""
    for org in Org.objects.filter(keyed_at=None):
        if is_destroyed(org):
            continue
        with org_transaction(org.id):
            for unkeyed in Org.objects.select_for_update(no_key=True).filter(
                id=org.id, keyed_at=None
            ):
                create_org_key(unkeyed)
                unkeyed.save(update_fields=["keyed_at"])
                request_encryption(Access.operator(unkeyed))


def is_destroyed(org: Org) -> bool:
    """As in a restored database. The store may have a later key, if it was imported again."""
    record = store.read(org.id, org.id)
    if record is None or record.destroyed_at is None:
        return False
    return not record.versions or org.keyed_at is None or org.keyed_at < record.destroyed_at


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more
