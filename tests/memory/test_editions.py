"""A document's life: the files in `files` were saved by LibreOffice, except the e-mail."""

from hashlib import sha256
from pathlib import Path
from threading import Thread

import psutil
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from governance.services.documents import remove_document
from memory.recall import search
from memory.selectors.documents import documents_by_id
from tests.cast import all_rows, manage, read, run_due_jobs
from tests.console.visitor import Visitor
from tests.memory.test_documents import pdf

pytestmark = pytest.mark.journey

FILES = Path(__file__).parent / "files"
AS_A_JOB = {"Prefer": "respond-async"}
PAY = "Directors earn ninety thousand."


def listed(caller, soul, query=""):
    return caller.get(f"{soul}/knowledge{query}")["results"]


def rows_with(superuser, *words):
    return [row for row in all_rows(superuser) if any(word in row.lower() for word in words)]


def test_each_format_is_read_by_a_job_cited_and_then_erased(acme, soul, superuser):
    owner, jobs = acme.owner, {}
    for file in sorted(FILES.glob("policy.*")):
        kind, sent = file.suffix[1:], (file.name, file.read_bytes())
        named = {"external_id": f"numbat/{kind}", "url": f"https://wiki.example/numbat.{kind}"}
        jobs[kind] = owner.upload(f"{soul}/knowledge", *sent, 202, AS_A_JOB, **named)["job_id"]
    assert listed(owner, soul) == []
    run_due_jobs()

    found = owner.get(f"{soul}/memories?limit=100")["results"]
    cited = {
        m["source"]["url"].rpartition(".")[2]: [m["source"][k] for k in ("page", "slide", "sheet")]
        for m in found
        if "\nCity: Town 70 | Cap: 170" in m["content"]
    }
    assert cited == dict.fromkeys(["csv", "docx", "eml", "html", "odt"], [None] * 3) | {
        "pdf": [2, None, None],
        "pptx": [None, 2, None],
        "xlsx": [None, None, "Hotels"],
    }
    assert {m["source"]["document_id"] for m in found if "quokka" in m["content"]} == {
        owner.get(f"jobs/{job}")["result"]["id"] for job in jobs.values()
    }
    assert not [m for m in found if "internal use" in m["content"] or "Page " in m["content"]]
    assert "receipts.zip" in owner.get(f"jobs/{jobs['eml']}")["result"]["warnings"][0]
    asked = [{"role": "user", "content": "How many flights in autumn?"}]
    context = owner.post(f"{soul}/context", 200, messages=asked)
    assert "(policy, slide 3, https://wiki.example/numbat.pptx)" in str(context)
    assert 'href="https://wiki.example/numbat.' in Visitor(owner, acme).get("memories/")

    for document in listed(owner, soul):
        owner.delete(f"{soul}/knowledge/{document['id']}")
    assert rows_with(superuser, "quokka", "numbat", "receipts.zip") == []


def test_a_job_shows_its_progress_or_why_it_failed(acme, soul):
    def job_for(content):
        job = acme.owner.upload(f"{soul}/knowledge", "a.pdf", content, 202, AS_A_JOB)["job_id"]
        run_due_jobs()
        return acme.owner.get(f"jobs/{job}")

    locked, plain = job_for(pdf(PAY, password="secret")), job_for(pdf(PAY, "Two"))

    assert (locked["status"], locked["attempts"]) == ("failed", 1)
    assert "password" in locked["error"]
    assert (plain["status"], plain["progress"]["total"], plain["result"]["pages"]) == ("done", 2, 2)


def test_the_console_hands_a_large_file_to_a_job(acme, soul):
    owner = Visitor(acme.owner, acme)

    def add(status=200):
        file = SimpleUploadedFile("Deck.pptx", (FILES / "policy.pptx").read_bytes())
        return owner.post("knowledge/new/", status, file=file, scope="org:*")

    assert "Queued" in add()
    run_due_jobs()

    [job] = [job for job in acme.owner.get("jobs")["results"] if job["kind"] == "read_document"]
    assert "Added <b>Deck</b>: 4 passages" in owner.get(f"jobs/{job['id']}/")
    assert "is already there" in add(409)


@pytest.mark.parametrize(
    ("limit", "most"), [("reading_memory_bytes", 60_000_000), ("reading_seconds", 1)]
)
def test_reading_is_stopped_at_its_caps(acme, soul, limits, limit, most):
    limits(**{limit: most})
    empty_rows = b"<table>" + b"<tr><td colspan=999><td>" * 400_000

    refusal = acme.owner.upload(f"{soul}/knowledge", "a.html", empty_rows, 413)

    assert f"SOULKEEP_LIMIT_{limit.upper()}" in refusal["detail"]
    assert not [c for c in psutil.Process().children() if "memory.reading.child" in c.cmdline()]


def test_an_id_outlasts_a_new_title_and_a_new_scope(acme, soul):
    path, staff = f"{soul}/knowledge", acme.member("bo", read("org:sales"))
    first = acme.owner.post(path, title="Pay", text=PAY, external_id="wiki/7")
    acme.owner.post(path, title="Pay", text="Paid monthly.", external_id="blog/8")
    assert staff.recall(soul, "directors") == [PAY]

    acme.owner.post(path, 200, title="Bands", text=PAY, external_id="wiki/7", scope="org:hr")
    last = acme.owner.post(path, 200, title="Grades", text=PAY, external_id="wiki/7")

    assert (last["id"], last["scope"], last["version"]) == (first["id"], "org:hr", 3)
    assert staff.contents(soul) == {"Paid monthly."}
    [shown] = listed(acme.owner, soul, "?prefix=wiki/")
    assert (shown["title"], shown["digest"]) == ("Grades", sha256(PAY.encode()).hexdigest())
    assert listed(staff, soul, "?external_id=wiki/7") == []
    assert remove_document(acme.operator, "Aria", "wiki/7")
    assert list(documents_by_id(acme.operator, "Aria")) == ["blog/8"]


@pytest.mark.parametrize("named", [{}, {"external_id": "pay"}])
@pytest.mark.parametrize("reviewed", [[], ["org:hr"]])
def test_sent_again_under_another_scope_it_moves(acme, soul, named, reviewed):
    path, staff = f"{soul}/knowledge", acme.member("bo", read("org:sales"))
    acme.owner.patch("policy", review_scopes=reviewed)
    first = acme.owner.post(path, title="Pay", text=PAY)
    again = {"title": "pay", "text": "See your letter.", "scope": "org:hr", **named}
    acme.owner.post(path, 409, overwrite=False, **again)

    moved = acme.owner.post(path, 200, **again)

    assert (moved["id"], moved["scope"]) == (first["id"], "org:hr")
    assert "moved from org:*" in moved["warnings"][0]
    assert (staff.contents(soul), listed(staff, soul)) == (set(), [])


def test_a_copy_goes_but_another_teams_document_stays(acme, soul):
    path, lead = f"{soul}/knowledge", acme.member("lead", manage("org:sales"))
    acme.owner.post(path, title="Pay", text=PAY)
    # Not theirs to move, so there are two, as earlier releases left them.
    assert (
        "also in org:*" in lead.post(path, title="Pay", text=PAY, scope="org:sales")["warnings"][0]
    )
    acme.owner.post(path, title="Notes", text="Wombats dig.", scope="org:hr")
    assert lead.post(path, title="Notes", text="Ring back.", scope="org:sales")["warnings"] == []

    acme.owner.post(path, 200, title="Pay", text=f"{PAY} Or more.", scope="org:sales")
    acme.owner.post(path, 200, title="Notes", text="Ring twice.", scope="org:sales")

    assert sorted((d["title"], d["scope"]) for d in listed(acme.owner, soul)) == [
        ("Notes", "org:hr"),
        ("Notes", "org:sales"),
        ("Pay", "org:sales"),
    ]
    acme.owner.post(path, text="Be kind.", external_id="rules")
    lead.post(path, 403, text="Anything goes.", external_id="rules", scope="org:sales")


def test_only_what_changed_is_embedded_again(acme, soul):
    text = "# Desks\nBook one.\n# Leave\nIt is {} days.\n# Food\nLunch is free."
    acme.owner.post(f"{soul}/knowledge", title="Rules", text=text.format(20))
    run_due_jobs()

    acme.owner.post(f"{soul}/knowledge", 200, title="Rules", text=text.format(25), scope="org:hr")

    assert acme.owner.get("status")["memories_unembedded"] == 1
    assert acme.owner.recall(soul, "midday meal")[0] == "Food\nLunch is free."
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_a_recall_that_a_new_edition_overtakes_is_served_the_new_one(acme, soul, monkeypatch):
    acme.owner.post(f"{soul}/knowledge", title="Leave", text="Leave is 20 days.")
    read_finalists = search._read

    def swap():
        acme.owner.post(f"{soul}/knowledge", 200, title="Leave", text="Leave is 25 days.")
        connection.close()

    def swap_first(*arguments):
        monkeypatch.setattr(search, "_read", read_finalists)
        (thread := Thread(target=swap)).start()
        thread.join()
        return read_finalists(*arguments)

    monkeypatch.setattr(search, "_read", swap_first)

    assert acme.owner.recall(soul, "leave") == ["Leave is 25 days."]
