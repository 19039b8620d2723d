import json
import re
from base64 import b64decode
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.utils import timezone

from governance.copies.models import Chunk, Transfer
from memory.context.models import StoredResponse
from orgs.encryption import store
from orgs.encryption.fields import EncryptedField
from orgs.encryption.keyring import ORG_KEYS
from orgs.models import IdempotencyRecord, Org
from soulkeep.lib.crypto import derive_key, master_key, read_secret, seal, unseal
from soulkeep.runtime import resealing, rotation
from soulkeep.runtime.home import write_secret
from soulkeep.runtime.installation import current_home
from tests import ciphertext
from tests.cast import ANONYMOUS, PASSWORD, run_due_jobs
from tests.console.test_signin import add_second_factor, code_for
from tests.console.visitor import Visitor
from tests.marks import plant_channel, plant_tools
from tests.shared import sources

NEW = "the new master key, which is long enough"
COLUMNS = [*resealing.OF_EACH_ORG, *resealing.GLOBAL]


@pytest.fixture
def old(runtime):
    return read_secret(settings.MASTER_KEY_FILE)


def test_every_sealed_field_is_resealed():
    sealed = {
        (model, field.name)
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if "sealed" in field.name
    }

    # These are sealed under secrets that only their callers hold.
    theirs = {(IdempotencyRecord, "sealed_answer"), (StoredResponse, "sealed")}
    # These are under keys of their own, in the key store.
    theirs |= {(Transfer, "sealed_request"), (Chunk, "sealed")}
    assert sealed - {(c.model, c.name) for c in COLUMNS} == theirs


def test_nothing_new_is_sealed_without_a_thought_for_rotation():
    sealers = {
        path
        for path, text in sources().items()
        if re.search(r"\bseal\(", text) and "master_key(" in text
    }

    assert sealers == {
        # What these store is in `resealing`.
        *("orgs/services/records.py", "orgs/services/webhooks.py", "memory/llm/services.py"),
        "soulkeep/console/signin/adapters.py",
        *("memory/channels/sealing.py", "orgs/encryption/keyring.py"),
        "soulkeep/portability/services/restoring.py",
        *("governance/sources/credentials.py", "memory/agency/sealing.py"),
        "governance/peers/envelopes.py",
        # These store nothing.
        *("soulkeep/lib/crypto.py", "soulkeep/lib/pages.py"),
    }


def opened_secrets(superuser, secret):
    """Each column's plain values, by that key alone."""
    opened = {}
    for column in COLUMNS:
        table, key = column.model._meta.db_table, derive_key(secret, column.purpose)
        rows = superuser.execute(f"SELECT {column.name} FROM {table}")
        values = [value for (value,) in rows if value]
        if isinstance(column.model._meta.get_field(column.name), EncryptedField):
            values = filter(None, ciphertext.column(superuser, column.model, column.name).values())
        if column.model is Authenticator:
            values = [
                b64decode(data.get("secret") or data["seed"]) for data in map(json.loads, values)
            ]
        opened[table] = sorted(unseal(value, key) for value in values)
    for org in Org.objects.all():
        wrapped = [version.wrapped for version in store.read(org.id, org.id).versions]
        opened[org.id] = [unseal(value, derive_key(secret, ORG_KEYS)) for value in wrapped]
    return opened


def test_a_rotation_keeps_every_secret_and_every_login(
    acme, globex, soul, model, old, use_keys, command, superuser, time_machine
):
    at_leisure = {"Prefer": "respond-async"}
    acme.owner.post(f"{soul}/archives", 202)
    acme.owner.expect(202, "GET", f"{soul}/export", None, at_leisure)
    run_due_jobs()
    acme.owner.expect(202, "GET", f"{soul}/export", None, at_leisure)
    archive_key = seal(bytes(32), master_key("archive keys"))  # As an S3 archive has.
    superuser.execute("UPDATE portability_archive SET sealed_key = %s", [archive_key])
    email, ana = acme.member("ana").user_id, Visitor()
    ana.sign_in(email, PASSWORD)
    second_factor = add_second_factor(ana)
    globex.owner.post("webhooks", url="https://hooks.example/", events=["scope."])
    bucket = {"address": "s3://docs", "access_key_id": "id", "secret_access_key": "secret"}
    acme.owner.post(
        f"{soul}/sources", name="docs", kind="s3", endpoint="https://s3.example", **bucket
    )
    acme.owner.put("engine/models", name="spare", provider="openai", model="m", api_key="k3y")
    acme.owner.post(f"{soul}/peers", name="Lisbon", scopes=["org:*"])
    plant_tools(acme, acme.owner, soul)
    plant_channel(acme, soul.removeprefix("souls/"))
    next_page = acme.owner.get("journal?limit=1")["next"]
    before = opened_secrets(superuser, old)
    assert all(before.values())

    use_keys(NEW, old)
    assert ana.is_in
    assert acme.owner.get(next_page)["results"]
    acme.owner.remember(soul, "Written in mid-rotation")
    first, again = (command("rotate-master-key", "--json").json for _ in range(2))
    use_keys(NEW)

    assert (first["resealed"] >= len(COLUMNS), again["resealed"]) == (True, 0)
    assert opened_secrets(superuser, NEW) == before
    assert acme.owner.get(f"{soul}/verify")["valid"]
    assert ana.is_in
    time_machine.move_to(timezone.now() + timedelta(minutes=2))
    (later := Visitor()).sign_in(email, PASSWORD)
    later.post("/accounts/2fa/authenticate/", code=code_for(second_factor))
    assert later.is_in
    use_keys(old)
    assert "master key is not the one" in command("org", "list").sentence


def test_invites_outlive_a_rotation_whether_or_not_they_were_mailed(
    acme, mailbox, old, use_keys, command
):
    acme.owner.post("invites", email="early@acme.example")
    run_due_jobs()
    acme.owner.post("invites", email="late@acme.example")

    use_keys(NEW, old)
    assert command("rotate-master-key").code == 0
    use_keys(NEW)
    run_due_jobs()

    for name in ("early", "late"):
        token = mailbox.link(f"{name}@acme.example").rpartition("/")[2]
        joined = ANONYMOUS.post("invites/accept", token=token, name=name, password=PASSWORD)
        assert joined["user_id"] == f"{name}@acme.example"


def test_a_rotation_that_is_cut_short_needs_both_keys_until_it_is_run_again(
    acme, globex, old, use_keys, command, superuser
):
    updates = []

    def interrupt_the_second_org(execute, sql, *rest):
        updates.extend([sql] * sql.startswith("UPDATE"))
        if len(updates) > keys_each:
            raise KeyboardInterrupt
        return execute(sql, *rest)

    before = opened_secrets(superuser, old)
    keys_each = len(before["orgs_signingkey"]) // 2
    use_keys(NEW, old)
    with connection.execute_wrapper(interrupt_the_second_org), pytest.raises(KeyboardInterrupt):
        rotation.rotate()

    for alone in (old, NEW):
        use_keys(alone)
        assert "master key is not the one" in command("org", "list").sentence
    use_keys(NEW, old)
    assert command("rotate-master-key", "--json").json["resealed"] == keys_each
    assert opened_secrets(superuser, NEW) == before


def test_a_rotation_says_what_stops_it(acme, model, old, use_keys, command, superuser):
    use_keys(old)
    assert "SOULKEEP_PREVIOUS_MASTER_KEY" in command("rotate-master-key").sentence

    superuser.execute("UPDATE cognition_engine SET sealed_key = 'damaged'")
    use_keys(NEW, old)
    assert "Neither master key opens 1 " in command("rotate-master-key").sentence


@pytest.fixture
def home(old, use_keys, superuser):
    """With nothing else running on it; its key is put back afterwards."""
    home = current_home()
    connection.close()
    others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = %s"
    superuser.execute(others, [settings.DATABASES["default"]["USER"]])
    yield home
    for key in home.master_key.parent.glob("*.key"):
        key.unlink()
    write_secret(home.master_key, old)


@pytest.mark.parametrize("keys_written", [0, 1, 2])
def test_the_homes_own_key_is_replaced_from_wherever_a_rotation_stopped(
    acme, home, old, command, superuser, keys_written
):
    before = opened_secrets(superuser, old)
    for path, key in [(home.previous_master_key, old), (home.master_key, NEW)][:keys_written]:
        write_secret(path, key)
    master_key.cache_clear()

    rotated = command("rotate-master-key", "--json").json

    [retired] = home.master_key.parent.glob("master-until-*.key")
    assert (rotated["retired_key"], read_secret(retired)) == (str(retired), old)
    assert read_secret(home.master_key) != old
    assert not home.previous_master_key.exists()
    assert opened_secrets(superuser, read_secret(home.master_key)) == before


def test_the_homes_own_key_is_not_replaced_under_a_running_server(acme, home, old, command):
    with home.claimed("Another holds it."):
        assert "Stop Soulkeep first" in command("rotate-master-key").sentence
    another = connection.copy()
    another.ensure_connection()
    assert "Stop Soulkeep first" in command("rotate-master-key").sentence
    another.close()

    assert read_secret(home.master_key) == old
