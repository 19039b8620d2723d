"""Starting on a key store that is new, wrong or lost."""

import shutil

import pytest

from orgs.encryption import store
from orgs.models import Org
from tests.operations.key_stores import own_keys  # noqa: F401

pytestmark = pytest.mark.operations


def test_an_org_from_before_keys_is_given_one_once(command, acme):
    Org.objects.filter(id=acme.org.id).update(keyed_at=None)
    shutil.rmtree(store.folder() / str(acme.org.id))

    assert command("migrate").code == 0

    given = store.read(acme.org.id, acme.org.id), Org.objects.get(id=acme.org.id).keyed_at
    assert all(given)
    assert command("migrate").code == 0
    assert (store.read(acme.org.id, acme.org.id), Org.objects.get(id=acme.org.id).keyed_at) == given


def test_a_lost_key_stops_the_start_and_is_never_replaced(
    command, acme, globex, settings, tmp_path
):
    Org.objects.filter(id=globex.org.id).update(keyed_at=None)
    right, settings.KEY_DIR = settings.KEY_DIR, tmp_path / "wrong"

    assert "lacks the key of Acme; set SOULKEEP_KEY_DIR" in command("migrate").sentence
    assert not settings.KEY_DIR.exists()
    settings.KEY_DIR = right
    assert command("migrate").code == 0
