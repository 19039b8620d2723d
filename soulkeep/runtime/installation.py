"""Getting from whatever is there to a database that is safe to use."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection, connections

from memory.rescoring import current_rescorer
from orgs import erasure_list
from orgs.models import Journal, Org, SigningKey
from orgs.selectors.records import SEEDS, seed_of
from orgs.tenancy import check_role, org_transaction
from soulkeep.backups.unfinished import require_no_unfinished_restore
from soulkeep.lib.crypto import derive_key, master_key, read_secret
from soulkeep.lib.errors import Unavailable
from soulkeep.lib.files import is_writable, locked
from soulkeep.lib.terminal import note
from soulkeep.runtime import broker, org_keys, postgres, schema
from soulkeep.runtime.home import Home

MEND = "run `soulkeep doctor --fix`, with DATABASE_ADMIN_URL set if the database is your own"


def current_home() -> Home:
    return Home(settings.HOME)


@contextmanager
def ready() -> Iterator[None]:
    """The installation, made ready for use; or `Unavailable`, saying how to mend it."""
    with database_running():
        mend()
        _check_stored()
        yield


def check_fit_to_serve() -> None:
    """As `ready`, for a process that must start no server and change no table."""
    if settings.RUNS_OWN_DATABASE or settings.RUNS_OWN_BROKER:
        raise Unavailable(
            "Set DATABASE_URL and REDIS_URL to run one part alone; `soulkeep up` needs neither."
        )
    if not is_writable(erasure_list.folder()):
        raise Unavailable(
            f"The erasure list, {erasure_list.folder()}, cannot be written, so nothing could be "
            "erased; under systemd, name it in ReadWritePaths."
        )
    if not is_writable(settings.KEY_DIR):
        raise Unavailable(
            f"The key store, {settings.KEY_DIR}, cannot be written, so nothing new could be "
            "stored; under systemd, name it in ReadWritePaths."
        )
    try:
        _check_stored()
    finally:
        connections.close_all()
    broker.check_fit()
    current_rescorer()  # A mistake in its name should stop the start, not every recall.


@contextmanager
def database_running() -> Iterator[None]:
    home = current_home()
    home.create()
    with postgres.running(home) if settings.RUNS_OWN_DATABASE else nullcontext():
        try:
            yield
        finally:
            connections.close_all()


def mend() -> None:
    """Create whatever is missing from the database, and the master key on a first start."""
    home = current_home()
    with locked(home.lock("mend")):
        if schema.has_admin_role():
            _mend_database()
        # With orgs already there, a new key would only hide the loss of the one that they need.
        has_key = settings.MASTER_KEY or home.master_key.exists()
        if not has_key:
            check_database()
            if not Org.objects.exists():
                home.create_master_key()
        # Settings may have been read before this process, or one that it waited for, made the key.
        if secret := settings.MASTER_KEY or read_secret(settings.MASTER_KEY_FILE):
            settings.SECRET_KEY = derive_key(secret, "django").hex()


def _check_stored() -> None:
    check_database()
    require_no_unfinished_restore()
    check_policies()
    check_master_key()
    org_keys.prepare()


def check_database() -> None:
    _check_connection()
    if not schema.is_migrated():
        raise Unavailable(f"The database lacks this version's tables; {MEND}.")


def check_policies() -> None:
    if tables := schema.unguarded_tables():
        raise Unavailable(
            f"Row-level security is missing or weakened on {', '.join(tables)}; drop any policy "
            f"that was added by hand, and {MEND}."
        )
    if tables := schema.misgranted_tables():
        raise Unavailable(f"The server's role has wrong privileges on {', '.join(tables)}; {MEND}.")


def check_master_key() -> None:
    master_key(SEEDS)
    # A rotation goes through the orgs in this order, so if one was cut short these two differ.
    orgs = Org.objects.order_by("id")
    for org in {orgs.first(), orgs.last()}:
        if org and (key := _signing_key(org)):
            seed_of(key)


def _signing_key(org: Org) -> SigningKey | None:
    with suppress(Unavailable), org_transaction(org.id):  # It may be being destroyed.
        journal = Journal.objects.select_related("key").first()
        return journal.key if journal else None
    return None


def _mend_database() -> None:
    try:
        schema.create_server_role()
        _check_connection()
        if not schema.is_migrated() or schema.unguarded_tables() or schema.misgranted_tables():
            note("Migrating the database…")
            schema.bring_up_to_date()
    except DatabaseError as error:
        raise Unavailable(f"Could not set up the database as its admin role: {error}") from None
    finally:
        connections[schema.ADMIN].close()


def _check_connection() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise Unavailable(f"Cannot connect to the database: {error}") from None
    check_role()
