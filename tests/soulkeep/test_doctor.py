import json
import re

import pytest
from django.conf import settings
from psycopg.conninfo import make_conninfo

from soulkeep.lib.crypto import master_key
from soulkeep.runtime.installation import current_home
from tests.servers import Installation

pytestmark = pytest.mark.journey


def findings(outcome):
    return {check["name"]: check for check in json.loads(outcome.out)["checks"]}


def failed(outcome):
    found = {name: c["detail"] for name, c in findings(outcome).items() if c["status"] == "failed"}
    assert outcome.code == bool(found)
    return found


def test_a_sound_installation_passes(command, acme):
    outcome = command("doctor", "--json")

    assert failed(outcome) == {}
    assert findings(outcome).keys() >= {"database", "policies", "broker", "worker", "model", "keys"}


@pytest.mark.parametrize(
    "damage",
    [
        "DROP POLICY one_org ON memory_memory",
        "ALTER POLICY one_org ON memory_memory USING (true)",
        "ALTER POLICY one_org ON memory_memory WITH CHECK (true)",
        "ALTER POLICY one_org ON memory_memory USING (current_setting('soulkeep.org_id') > '')",
        "ALTER TABLE memory_memory NO FORCE ROW LEVEL SECURITY",
        "ALTER TABLE memory_memory DISABLE ROW LEVEL SECURITY",
        "GRANT TRUNCATE ON memory_memory TO soulkeep",
        "REVOKE INSERT ON memory_memory FROM soulkeep",
    ],
)
def test_a_weakened_table_is_named_and_mended(command, acme, superuser, damage):
    superuser.execute(damage)

    assert "memory_memory" in failed(command("doctor", "--json"))["policies"]
    assert failed(command("doctor", "--fix", "--json")) == {}


def test_a_policy_added_by_hand_stops_every_command(command, acme, superuser):
    superuser.execute("CREATE POLICY hole ON memory_memory USING (true)")
    try:
        assert "memory_memory" in command("soul", "list").err
    finally:
        superuser.execute("DROP POLICY hole ON memory_memory")


def test_a_readable_secret_is_reported_and_mended(command, acme):
    settings.MASTER_KEY_FILE.chmod(0o644)

    assert "master.key" in failed(command("doctor", "--json"))["keys"]
    assert failed(command("doctor", "--fix", "--json")) == {}


@pytest.fixture
def moved_master_key(acme):
    aside = settings.MASTER_KEY_FILE.rename(settings.HOME / "aside")
    master_key.cache_clear()
    yield
    aside.replace(settings.MASTER_KEY_FILE)
    master_key.cache_clear()


def test_a_lost_master_key_is_not_quietly_replaced(command, moved_master_key):
    assert "restore" in failed(command("doctor", "--fix", "--json"))["keys"]
    assert not settings.MASTER_KEY_FILE.exists()


def test_a_wrong_master_key_is_named(command, moved_master_key):
    current_home().create_master_key()

    assert "master key is not the one" in command("soul", "list").sentence


@pytest.fixture
def own_server(superuser, tmp_path):
    """An installation on an empty database of an existing server, and a way to name its roles."""
    superuser.execute("CREATE DATABASE theirs")
    home = current_home()

    def url(role):
        return make_conninfo(
            host=str(home.database_sockets), dbname="theirs", user=role, password="x"
        )

    admin = make_conninfo(home.database_url("soulkeep_admin"), dbname="theirs")
    yield Installation(tmp_path, REDIS_URL=settings.REDIS_URL), url, admin
    superuser.execute("DROP DATABASE theirs WITH (FORCE)")
    superuser.execute("DROP ROLE IF EXISTS plain, risky")


@pytest.mark.journey
def test_existing_servers_are_used_in_place_of_our_own(own_server):
    theirs, url, admin = own_server
    theirs.environment |= {"DATABASE_URL": url("plain"), "DATABASE_ADMIN_URL": admin}

    with theirs.up() as server:
        assert server.demo_recall()["memories"]
        held = [process.environ() for process in server.process.children(recursive=True)]

    assert len(held) >= 4
    assert not [environment for environment in held if "DATABASE_ADMIN_URL" in environment]
    assert not (theirs.home / "postgres").exists()
    del theirs.environment["DATABASE_ADMIN_URL"]
    assert theirs.run("org", "list", "--json").json[0]["org"] == "demo"


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ("SUPERUSER", "is a superuser.*DATABASE_ADMIN_URL.*CREATE ROLE"),
        ("BYPASSRLS", "has BYPASSRLS"),
        ("IN ROLE soulkeep_admin", "belongs to soulkeep_admin"),
        ("", "lacks this version's tables.*DATABASE_ADMIN_URL"),
    ],
)
def test_an_unfit_database_is_refused_with_the_way_to_fix_it(
    own_server, superuser, attributes, cause
):
    theirs, url, _ = own_server
    superuser.execute(f"CREATE ROLE risky LOGIN PASSWORD 'x' {attributes}")
    theirs.environment["DATABASE_URL"] = url("risky")

    assert re.search(cause, theirs.run("up", "--port", theirs.port).sentence)


def test_a_role_that_owns_the_tables_is_refused(command, acme, superuser):
    superuser.execute("ALTER TABLE orgs_person OWNER TO soulkeep")
    try:
        assert "owns the tables" in command("soul", "list").sentence
    finally:
        superuser.execute("ALTER TABLE orgs_person OWNER TO soulkeep_admin")
        assert command("migrate").code == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [("DATABASE_URL", "mysql://x"), ("REDIS_URL", "x"), ("SOULKEEP_LIMIT_BATCH_SIZE", "many")],
)
def test_a_malformed_setting_is_named(tmp_path, name, value):
    assert Installation(tmp_path, **{name: value}).run("doctor").sentence.startswith(name)
    assert list(tmp_path.iterdir()) == []
