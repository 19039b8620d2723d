"""Keys are backed up apart from the data, for a few days, and a destroyed one never returns."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.utils import timezone

from orgs.encryption import lifecycle, store
from orgs.encryption.keyring import OPEN, Holder, KeyDestroyed, decrypt, encrypt
from orgs.services.data_keys import copies_unreadable_from, destroy_keys
from soulkeep import tasks
from soulkeep.backups.key_files import found_at
from tests.console.visitor import Visitor
from tests.operations.key_stores import lose_keys, own_keys  # noqa: F401
from tests.soulkeep.test_doctor import findings

pytestmark = pytest.mark.operations


class Secret:
    def __init__(self, company):
        self.org_id, self.holder = company.org.id, Holder(uuid4())
        self.id, self.sealed = self.holder.id, encrypt(self.org_id, self.holder, b"tea", b"")

    @property
    def opens(self):
        OPEN.clear()
        try:
            return decrypt(self.org_id, self.sealed, b"") == b"tea"
        except KeyDestroyed:
            return False

    def copies_in(self, folder):
        records = (file.records(self.org_id).get(self.id) for file in found_at(folder)[0])
        return sum(bool(record and record.versions) for record in records)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "key backups"


@pytest.fixture
def back_up(command, folder):
    return lambda: command("backup-keys", folder, "--json").json


def test_a_data_backup_names_keys_and_holds_none(command, acme, tmp_path):
    secret = Secret(acme)

    saved = command("backup", tmp_path, "--json").json

    with ZipFile(saved["path"]) as data, ZipFile(saved["key_backup"]["path"]) as keys:
        in_data, in_keys = (b"".join(map(file.read, file.namelist())) for file in (data, keys))
    for holder_id in (acme.org.id, secret.id):
        wrapped = store.read(acme.org.id, holder_id).versions[0].wrapped.hex().encode()
        assert (wrapped in in_data, wrapped in in_keys) == (False, True)
        assert str(holder_id).encode() in in_data


@pytest.mark.parametrize("witness", ["store", "later key backup", "erasure list"])
def test_a_destroyed_key_does_not_come_back(command, acme, back_up, folder, settings, witness):
    kept, erased = Secret(acme), Secret(acme)
    back_up()
    destroy_keys(acme.operator, [erased.id])
    if witness == "later key backup":
        back_up()
    if witness != "erasure list":
        shutil.rmtree(settings.ERASURE_LIST_DIR)
    if witness != "store":
        lose_keys()

    assert command("restore-keys", folder).code == 0

    assert (kept.opens, erased.opens) == (True, False)


def test_an_org_that_was_imported_again_keeps_its_new_keys_and_not_its_old(
    command, acme, back_up, folder
):
    old = Secret(acme)
    back_up()
    destroy_keys(acme.operator, [acme.org.id])
    lifecycle.create(acme.org.id)
    new = Secret(acme)
    back_up()
    lose_keys()

    assert command("restore-keys", folder).code == 0

    assert new.opens
    assert store.read(acme.org.id, old.id) is None


def test_an_older_key_backup_takes_away_no_later_version(command, acme, back_up):
    secret, older = Secret(acme), back_up()["path"]
    lifecycle.rotate(acme.org.id)
    secret.sealed = encrypt(acme.org.id, secret.holder, b"tea", b"")

    assert command("restore-keys", older, "--json").json == {"restored": 0}
    assert secret.opens


def test_every_copy_is_gone_by_the_promised_time_and_the_rest_are_still_backed_up(
    command, acme, back_up, folder, time_machine
):
    kept, erased = Secret(acme), Secret(acme)
    assert copies_unreadable_from(acme.operator, [erased.id]) <= timezone.now()
    back_up()
    time_machine.move_to(timezone.now() + timedelta(days=1))
    expires_at = datetime.fromisoformat(back_up()["expires_at"])
    assert copies_unreadable_from(acme.operator, [Secret(acme).id]) <= timezone.now()
    promised = copies_unreadable_from(acme.operator, [erased.id])
    assert promised.replace(microsecond=0) == expires_at
    destroy_keys(acme.operator, [erased.id])

    for before, copies in [(timedelta(hours=3), 1), (timedelta(hours=1), 0)]:
        time_machine.move_to(promised - before)
        tasks.tend_key_backups()  # Nobody makes another backup.
        assert (erased.copies_in(folder), kept.copies_in(folder)) == (copies, 1)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{")])
def test_a_key_that_the_store_loses_outlasts_the_key_backups_that_had_it(
    command, acme, back_up, folder, time_machine, harm
):
    secret, first = Secret(acme), Path(back_up()["path"])
    harm(store.path_of(acme.org.id, secret.id))
    time_machine.move_to(timezone.now() + timedelta(days=8))

    assert "that the key store has lost" in command("backup-keys", folder).err

    assert not first.exists()
    assert command("restore-keys", folder, "--json").json == {"restored": 1}
    assert secret.opens


def test_a_lost_key_store_costs_no_key_backup(command, acme, tmp_path, time_machine):
    keys = Path(command("backup", tmp_path, "--json").json["key_backup"]["path"])
    lose_keys()
    time_machine.move_to(timezone.now() + timedelta(days=8))

    assert "but NOT its keys" in command("backup", tmp_path).sentence
    assert "has no keys" in command("backup-keys", keys.parent).sentence
    tasks.tend_key_backups()

    assert list(keys.parent.iterdir()) == [keys]
    assert command("restore-keys", keys).code == command("migrate").code == 0
    tasks.tend_key_backups()  # As in a rehearsal, what was only read is left alone.
    assert list(keys.parent.iterdir()) == [keys]


def test_what_is_not_a_key_backup_is_refused_or_passed_over(command, acme, back_up, folder):
    secret = Secret(acme)
    back_up()
    latest = Path(back_up()["path"])
    latest.write_bytes(latest.read_bytes()[:-50])
    lose_keys()

    assert "is damaged" in command("restore-keys", latest).sentence
    assert "no key backup in" in command("restore-keys", folder.parent).sentence
    assert "No such file" in command("restore-keys", folder / "absent").sentence
    assert "Passing over" in command("restore-keys", folder).err
    assert secret.opens


def test_doctor_and_the_console_warn_until_there_is_a_recent_key_backup(
    command, acme, back_up, time_machine
):
    def said():
        finding = findings(command("doctor", "--json"))["key backup"]
        return finding["status"], "has had no backup" in Visitor(acme.owner, acme).get("")

    assert said() == ("warning", True)
    back_up()
    assert said() == ("ok", False)
    time_machine.move_to(timezone.now() + timedelta(days=3))
    assert said() == ("warning", True)
    time_machine.shift(timedelta(days=5))
    assert said() == ("failed", True)
    tasks.tend_key_backups()
    assert said() == ("ok", False)
