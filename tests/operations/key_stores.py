"""A key store and an erasure list that one test may lose."""

import shutil

import pytest

from orgs.encryption import store
from orgs.encryption.keyring import OPEN


@pytest.fixture(autouse=True)
def own_keys(foundings, settings, tmp_path):
    """With the keys that the foundings copy, and none of another test's."""
    shared, settings.KEY_DIR = store.folder(), tmp_path / "keys"
    settings.ERASURE_LIST_DIR = tmp_path / "erasures"
    for founding in foundings.values():
        shutil.copytree(
            shared / str(founding._first.org.id), store.folder() / str(founding._first.org.id)
        )
    yield
    OPEN.clear()


def lose_keys():
    shutil.rmtree(store.folder())
    OPEN.clear()
