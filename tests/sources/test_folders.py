import json
import os
import re
import shlex
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import pytest
from PIL import Image

from memory.embedders import current_embedder
from memory.media import reading
from memory.models import Memory
from memory.read_log import store_reads
from memory.reading.formats import SUFFIXES
from soulkeep.cli.remote.folders import Folder
from soulkeep.lib.file_names import DOCUMENTS
from tests.cast import all_rows, read, run_due_jobs
from tests.console.visitor import Visitor
from tests.sources.conftest import counts, documents

journey = pytest.mark.journey
ROOT = Path(__file__).parents[2]
LEAVE = "## Leave\n\nStaff get thirty days off.\n\n## Sickness\n\nCall your manager by nine."


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


@pytest.fixture
def wiki(tmp_path):
    write(tmp_path / "wiki", {"hr/leave.md": LEAVE, "cars.txt": "Park behind the numbat shed."})
    return tmp_path / "wiki"


@pytest.fixture
def sync(command, acme, soul, wiki):
    return lambda *more: command("knowledge", "sync", "Aria", wiki, "--org", acme.org.id, *more)


@pytest.fixture
def embedded(monkeypatch):
    texts, kind = [], type(current_embedder())
    embed = kind.embed_passages
    monkeypatch.setattr(kind, "embed_passages", lambda s, t: texts.extend(t) or embed(s, t))
    return texts


def test_a_laptop_knows_the_formats_that_the_server_reads():
    assert set(SUFFIXES) == DOCUMENTS


def test_a_checkout_is_listed_as_git_sees_it(tmp_path):
    files = ["a.md", "x.draft.md", "build/b.md", "sub/keep.draft.md", "sub/Cafe\u0301.PDF"]
    write(tmp_path / "docs", dict.fromkeys([*files, ".env", "~$a.docx", "a.zip", "a.png"], "x"))
    rules = {".gitignore": "*.draft.md\r\nbuild/\n!\n", "docs/sub/.gitignore": "\ufeff!keep.*"}
    write(tmp_path, rules | {".git/HEAD": "", "outside.md": "x"})
    (tmp_path / "docs/link.md").symlink_to(tmp_path / "outside.md")
    (tmp_path / "docs/up").symlink_to(tmp_path)

    found = Folder(tmp_path / "docs", pictures=False)

    assert set(found.files) == {"a.md", "sub/keep.draft.md", "sub/Café.PDF"}
    twice, once = ("hidden", "ignored", "links"), ("temporary", "unsupported", "pictures")
    assert found.skipped == dict.fromkeys(twice, 2) | dict.fromkeys(once, 1)
    assert set(Folder(tmp_path / "docs/build", pictures=False).files) == {"b.md"}


@journey
def test_a_sync_embeds_only_what_changed_and_leaves_no_gap(acme, soul, wiki, sync, embedded):
    owner = acme.owner
    owner.post(f"{soul}/knowledge", title="cars", text="Added by hand.")
    assert "--scope" in sync().sentence
    assert "Would add hr/leave.md" in sync("--scope", "org:*", "--dry-run").out
    assert owner.get(f"{soul}/sources")["results"] == []
    assert "2 added" in sync("--scope", "org:*", "--base-url", "https://wiki.example/").out
    run_due_jobs()
    before = documents(owner, soul)
    assert before["hr/leave.md"]["url"] == "https://wiki.example/hr/leave.md"

    embedded.clear()
    write(wiki, {"hr/leave.md": LEAVE.replace("thirty", "forty")})
    (wiki / "cars.txt").rename(wiki / "car park.txt")
    plan = sync("--dry-run", "--json").json
    assert (plan["update"], plan["rename"]) == (["hr/leave.md"], {"car park.txt": "cars.txt"})
    assert counts(sync("--json").json) == {"updated": 1, "renamed": 1}

    assert owner.get("status")["memories_unembedded"] == 0
    assert ["forty" in text for text in embedded] == [True]
    after = documents(owner, soul)
    assert after.keys() == {"cars", "car park.txt", "hr/leave.md"}
    assert [after["car park.txt"][k] for k in ("id", "title", "url")] == [
        *(before["cars.txt"]["id"], "car park", "https://wiki.example/car%20park.txt")
    ]
    assert counts(sync("--json").json) == {"unchanged": 2}
    assert owner.get(f"{soul}/verify")["valid"]


@journey
def test_only_what_was_deleted_is_removed(acme, soul, wiki, sync, superuser):
    sync("--scope", "org:*")
    (wiki / "hr/leave.md").write_bytes(b"\xff\x00\x81")
    (wiki / "cars.txt").unlink()
    write(wiki, {"blank.md": "", "moved.md": "---\nredirect_to: /leave\n---\n"})

    failed = sync()
    assert "moved.md" not in failed.err
    assert (failed.code, "hr/leave.md: Is not UTF-8" in failed.err) == (1, True)
    assert "thirty days" in acme.owner.recall(soul, "days off")[0]
    assert not [row for row in all_rows(superuser) if "numbat" in row or "cars.txt" in row]
    assert "hr/leave.md</b>: Is not UTF-8" in Visitor(acme.owner, acme).get("knowledge/")

    for path in ("hr/leave.md", "blank.md", "moved.md"):
        (wiki / path).unlink()
    assert "--allow-empty" in sync().sentence
    assert "Nothing was listed" in acme.owner.get(f"{soul}/sources/wiki")["error"]
    assert counts(sync("--allow-empty", "--json").json) == {"removed": 1}
    assert documents(acme.owner, soul) == {}


@journey
def test_a_file_that_is_too_large_fails_alone(acme, soul, wiki, sync, limits):
    limits(upload_bytes=40)

    outcome = sync("--scope", "org:*")

    assert (outcome.code, "hr/leave.md: Is over 40 bytes" in outcome.err) == (1, True)
    assert documents(acme.owner, soul).keys() == {"cars.txt"}


@journey
def test_of_two_syncs_the_later_wins(acme, soul):
    acme.owner.post(f"{soul}/sources", name="wiki", kind="folder", scope="org:hr")
    ci, route = acme.service("org:hr"), f"{soul}/sources/wiki/pushes"
    files = [{"path": "a.md", "digest": sha256(b"New.").hexdigest()}]
    acme.service(read("org:hr")).post(route, 404, files=files)
    ci.patch(f"{soul}/sources/wiki", 403, pictures=True)
    ci.post(f"{soul}/knowledge", 400, text="Mine.", scope="org:hr", external_id="source:wiki/b.md")
    first, second = (f"{route}/{ci.post(route, 200, files=files)['sync_id']}" for _ in range(2))

    ci.post(f"{second}/finish", 409)
    ci.upload(f"{second}/files", "a.md", b"New.", path="a.md")
    ci.upload(f"{first}/files", "a.md", b"Old.", 409, path="a.md")
    ci.post(f"{first}/finish", 409)

    assert counts(ci.post(f"{second}/finish", 200)) == {"added": 1}
    assert acme.owner.contents(soul) == {"a\nNew."}


@journey
def test_documents_follow_their_source_and_it_asks_before_they_go(acme, soul, sync, embedded):
    owner, sam, route = acme.owner, acme.member("sam", "org:sales:*"), f"{soul}/sources/wiki"
    sync("--scope", "org:*")
    run_due_jobs()
    served = sam.contents(soul)
    embedded.clear()

    owner.patch(route, scope="org:hr:pay")
    run_due_jobs()
    assert (len(served), sam.contents(soul), owner.contents(soul)) == (3, set(), served)
    assert embedded == []

    [node] = [s for s in owner.get("scopes")["results"] if s["name"] == "org:hr:pay"]
    owner.post(f"scopes/{node['id']}/move", 200, to="org:hr:wages", apply=True)
    assert "keep or delete" in owner.delete(route, 400)["detail"]
    assert owner.get(route)["scope"] == "org:hr:wages"
    owner.delete(f"{route}?documents=keep")
    assert counts(sync("--scope", "org:hr:wages", "--json").json) == {"unchanged": 2}
    owner.delete(f"{route}?documents=delete")
    assert owner.contents(soul) == set()


@journey
def test_a_picture_moves_with_its_file(acme, soul, wiki, sync, monkeypatch):
    found = reading.Found("The ledger is in the blue cabinet.", Memory.Reader.OCR)
    monkeypatch.setattr(reading, "find_text", lambda access, file: found)
    Image.new("RGB", (64, 64)).save(wiki / "sign.png")
    assert "1 pictures" in sync("--scope", "org:*").out
    acme.owner.patch(f"{soul}/sources/wiki", pictures=True)
    assert "1 added" in sync().out

    acme.owner.patch(f"{soul}/sources/wiki", scope="org:hr")
    run_due_jobs()

    best = acme.owner.recalled(soul, "ledger")[0]
    assert documents(acme.owner, soul)["sign.png"]["scope"] == "org:hr"
    assert acme.owner.send("GET", best["media"]["url"]).status_code == 200


@journey
def test_a_legal_hold_keeps_documents_and_says_so(acme, soul, wiki, sync):
    sync("--scope", "org:hr")
    served, hold = acme.owner.contents(soul), acme.owner.post("holds", reason="A case")
    write(wiki, {"hr/leave.md": "Nobody gets days off."})
    (wiki / "cars.txt").unlink()

    held = sync()
    assert (held.code, held.err.count("legal hold"), acme.owner.contents(soul)) == (1, 2, served)

    acme.owner.delete(f"holds/{hold['id']}")
    assert counts(sync("--json").json) == {"updated": 1, "removed": 1}


@journey
def test_a_reviewed_edition_is_not_sent_twice_and_the_old_is_served(acme, soul, wiki, sync):
    sync("--scope", "org:hr")
    acme.owner.patch("policy", review_scopes=["org:hr"])
    write(wiki, {"hr/leave.md": "Nobody gets days off."})
    (wiki / "cars.txt").rename(wiki / "park.txt")

    assert counts(sync("--json").json) == {"updated": 1, "renamed": 1}
    assert counts(sync("--json").json) == {"unchanged": 2}
    assert "thirty days" in acme.owner.recall(soul, "days off")[0]


@journey
def test_the_recipe_keeps_a_wiki_in_step(acme, soul, wiki, command, live, tmp_path):
    recipe = (ROOT / "docs/integrate/sources.md").read_text().partition("from CI")[2]
    connect = shlex.split(re.search("^soulkeep (source add .*)", recipe, re.MULTILINE)[1])
    step = shlex.split(re.search("run: soulkeep (.*)", recipe)[1])
    arrow = acme.soul("Arrow")
    assert command(*connect, "--org", acme.org.id).code == 0
    secrets = {"SOULKEEP_URL": live, "SOULKEEP_KEY": acme.service("org:sales:*").key}
    # As on a machine that has only `soulkeep-cli`.
    bare = "import sys; sys.modules['django'] = None; from soulkeep.main import main; main()"

    def push(number):
        who = ["-c", "user.name=Ana", "-c", "user.email=ana@acme.example"]
        clone = tmp_path / f"job{number}"
        for words in (["init"], ["add", "-A"], [*who, "commit", "-m", "x"], ["clone", ".", clone]):
            subprocess.run(["git", *words], cwd=wiki, check=True, capture_output=True)
        environment = os.environ | secrets | {"PYTHONPATH": str(ROOT)}
        job = [sys.executable, "-c", bare, *step, "--json"]
        return counts(json.loads(subprocess.check_output(job, cwd=clone, env=environment)))

    assert push(1) == {"added": 2}
    write(wiki, {"hr/leave.md": LEAVE.replace("thirty", "forty")})
    (wiki / "cars.txt").unlink()
    assert push(2) == {"updated": 1, "removed": 1}
    best = acme.owner.recalled(arrow, "How many days off?")[0]
    assert "forty" in best["content"]
    assert best["source"]["url"] == "https://wiki.example/hr/leave"


@journey
def test_questions_that_found_nothing_are_counted_without_their_words(acme, soul, superuser):
    agent, owner = acme.service("org:*"), acme.owner

    def gaps():
        store_reads()
        return owner.get(f"{soul}/knowledge/gaps")["topics"]

    for person in ("kim", "lee", "max"):
        agent.remember(soul, "Refunds take five days.", user_id=person)
        agent.recall(soul, "How long do refunds take?", user_id=person)
    for person in ("kim", "kim", "lee"):
        agent.recall(soul, "Which hotel in Quokkaville?", user_id=person)
    assert gaps() == []
    asked = [{"role": "user", "content": "Who books flights to Quokkaville?"}]
    agent.post(f"{soul}/context", 200, messages=asked, user_id="max")

    assert gaps() == [{"topic": "Expenses and travel", "questions": 4}]
    assert "Expenses and travel" in Visitor(owner, acme).get("knowledge/")
    assert not [row for row in all_rows(superuser) if "quokkaville" in row.lower()]
    agent.get(f"{soul}/knowledge/gaps", 403)
    owner.delete("people/max", 202)
    run_due_jobs()
    assert gaps() == []
