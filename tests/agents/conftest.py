import os

import pytest

from tests.shared import CHECKOUT


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "a project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    """The whole environment of someone who has nothing set up."""
    (home := tmp_path / "user").mkdir()
    folders = {"HERMES_HOME": home / "hermes", "SOULKEEP_HOME": home / "soulkeep"}
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(folder))
    return {name: str(folder) for name, folder in folders.items()} | {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(CHECKOUT),
        "SOULKEEP_HOOK_SECONDS": "20",
    }
