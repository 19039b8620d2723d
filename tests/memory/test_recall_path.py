"""A recall goes down once and comes up once, so that a reader can follow it."""

import sys
from pathlib import Path

import pytest

from tests.cast import run_due_jobs

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"soulkeep", "workers", "governance", "memory", "souls", "orgs"}

STEPS = {
    "soulkeep/api/memories.py",
    "memory/recall/search.py",
    "memory/selectors/spaces.py",
    "memory/recall/question.py",
    "memory/recall/index.py",
    "memory/embedders/__init__.py",
    "memory/recall/ranking.py",
    "memory/read_log.py",
}
# A write must read text by the same rules, or a query would not match what it stored.
TEXT = {"memory/terms.py", "memory/periods.py", "memory/passages.py"}
TEXT |= {"memory/languages.py", "memory/packing.py", "memory/date_phrases.py"}
# And mask vectors alike.
TEXT |= {"memory/masking.py"}
# Beyond those: middleware, the key and its grants, tenancy, schemas and `soulkeep.lib`.
MOST_PLUMBING = 29
# These name a row's key, open it, and decrypt.
DECRYPTING = {"orgs/models/base.py", "orgs/encryption/keyring.py", "orgs/encryption/fields.py"}


def files_run(request):
    called = set()

    def note(frame, event, argument):
        called.add(frame.f_code.co_filename)

    request()  # What happens once in a process is no part of it.
    sys.setprofile(note)
    try:
        request()
    finally:
        sys.setprofile(None)
    here = [path.relative_to(ROOT) for path in map(Path, called) if path.is_relative_to(ROOT)]
    return {path.as_posix() for path in here if path.parts[0] in PACKAGES}


@pytest.mark.parametrize("exact_up_to", [2000, 1])
def test_a_recall_has_eight_files_of_steps(acme, soul, settings, exact_up_to):
    settings.EXACT_SEARCH_UP_TO = exact_up_to
    ana = acme.member("ana")
    ana.load(soul, ["Drank green tea", "Walked the dog"])
    run_due_jobs()

    def recall():
        assert ana.recall(soul, "What did she drink today?")[0] == "Drank green tea"

    run = files_run(recall) - DECRYPTING
    # Plumbing is what a request also runs when it asks nothing of memory.
    plumbing = files_run(lambda: ana.post(f"{soul}/feel", 200, mood="curious"))
    # These give the shape of the question and the answer, the org's time zone, and scopes.
    plumbing |= {
        "memory/schemas.py",
        "memory/filter_schemas.py",
        "orgs/models/orgs.py",
        "orgs/scopes.py",
    }
    plumbing |= {file for file in run if file.startswith("soulkeep/lib/")}

    assert run - plumbing - TEXT == STEPS
    assert len(STEPS) <= 8
    assert len(run & plumbing) <= MOST_PLUMBING
