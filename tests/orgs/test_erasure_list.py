"""Writing the list. Replaying it is tested with restores, in `tests/operations`."""

import pytest

from orgs import erasure_list
from orgs.erasure_list import Entry
from orgs.services.erasure_list import list_erasure
from orgs.services.quotas import set_quota
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Unavailable
from soulkeep.runtime.installation import check_fit_to_serve
from tests.cast import all_rows


@pytest.fixture(autouse=True)
def own_list(settings, tmp_path):
    settings.ERASURE_LIST_DIR = tmp_path / "erasures"


def test_only_an_erasure_that_happens_is_listed(acme, soul):
    memory = acme.owner.remember(soul, "Keeps a quokka")
    acme.owner.post(f"{soul}/forget", 200, query="quokka")
    acme.owner.post(f"{soul}/forget", 200, query="wombat", apply=True)
    acme.owner.post(f"{soul}/knowledge", title="New", text="Replaces nothing", scope="org:hr")
    assert erasure_list.entries() == []

    acme.owner.post(f"{soul}/forget", 200, query="quokka", apply=True)

    [entry] = erasure_list.entries()
    assert entry.is_confirmed
    assert entry.read() == erasure_list.Erased(org=acme.org.id, memories=[memory["id"]])


def test_a_replacement_that_the_quota_refuses_lists_no_erasure(acme, soul):
    acme.owner.post(f"{soul}/knowledge", title="Rules", text="Be kind.", scope="org:hr")
    set_quota(acme.operator, {"memories": 1})

    longer = "# One\nBe kind.\n# Two\nBe brief."
    acme.owner.post(f"{soul}/knowledge", 409, title="Rules", text=longer, scope="org:hr")

    assert erasure_list.entries() == []


def test_a_server_does_not_start_if_it_cannot_write_the_list(database, settings):
    settings.RUNS_OWN_DATABASE = settings.RUNS_OWN_BROKER = False
    erasure_list.folder().write_text("A file, in the folder's way")

    with pytest.raises(Unavailable, match="cannot be written"):
        check_fit_to_serve()


def test_nothing_is_erased_if_it_cannot_be_listed(acme, soul, superuser):
    acme.owner.remember(soul, "Keeps a quokka")
    erasure_list.folder().write_text("A file, in the folder's way")
    before = all_rows(superuser)

    refusal = acme.owner.post(f"{soul}/forget", 503, query="quokka", apply=True)

    assert "SOULKEEP_ERASURE_LIST_DIR" in refusal["detail"]
    assert all_rows(superuser) == before


def test_a_backup_settles_what_crashes_left_in_doubt(command, acme, soul, tmp_path, monkeypatch):
    def fail_before_commit():
        with org_transaction(acme.org.id):
            list_erasure(acme.operator, is_org_destroyed=True)
            raise Conflict("Too late.")

    with monkeypatch.context() as patch:
        patch.setattr(Entry, "confirm", lambda _: None)
        acme.owner.delete(soul)
    with pytest.raises(Conflict):
        fail_before_commit()
    # The soul, its key, and the org.
    assert [entry.is_confirmed for entry in erasure_list.entries()] == [False, False, False]

    assert command("backup", tmp_path / "first", "--json").json["unlisted_erasures"] == 0

    [entry, keys] = sorted(erasure_list.entries(), key=lambda each: bool(each.read().keys))
    assert (keys.is_confirmed, keys.read().keys) == (True, [entry.read().deleted_soul])
    assert (entry.is_confirmed, f"souls/{entry.read().deleted_soul}") == (True, soul)
    entry.path.unlink()  # As if another host had written it to a folder of its own.
    assert "Every host must share" in command("backup", tmp_path / "second").err
