import pytest

from memory.media import decoding, reading
from memory.models import Memory


@pytest.fixture
def in_process(monkeypatch):
    """For tests of what becomes of a file, which need not each start a process."""
    monkeypatch.setattr(decoding, "run_capped", lambda work, *given: work(*given))


@pytest.fixture
def words(in_process, monkeypatch):
    """What every file is then found to say: set `words["text"]`."""
    found = {"text": "The quokka ledger is in the blue cabinet.", "readings": 0}

    def find(access, file):
        found["readings"] += 1
        return reading.Found(found["text"], Memory.Reader.OCR)

    monkeypatch.setattr(reading, "find_text", find)
    return found


@pytest.fixture
def no_readers(in_process, monkeypatch):
    monkeypatch.setattr("memory.media.ocr.PROGRAM", "not-installed")
    monkeypatch.setattr("memory.media.whisper.is_installed", lambda: False)
