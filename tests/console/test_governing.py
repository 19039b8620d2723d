import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.cast import run_due_jobs
from tests.console.test_pages import person_page
from tests.console.visitor import Visitor
from tests.portability.files import bring, soul_file


def test_the_queue_shows_evidence_and_decides_in_bulk(acme, soul):
    ana, owner = acme.member("ana", "org:hr"), Visitor(acme.owner, acme)
    evidence = [
        ana.remember(soul, "Secretly cold")["id"],
        ana.remember(soul, "Seen as cold", scope="org:hr")["id"],
    ]
    for value in ("high", "glowing"):
        ana.post(
            f"{soul}/mutations",
            trait="communication.warmth",
            value=value,
            reason="Too curt",
            evidence=evidence,
        )
    owner.post("policy/", review_scopes=["org:hr"], secrets="refuse", read_log_days=30)
    ana.remember(soul, "Pay rises in May", scope="org:hr")

    queue = owner.get("reviews/")

    for shown in [
        "moderate",
        "glowing",
        "Too curt",
        "ana,",
        "Seen as cold",
        "1 memory that you may not",
        "Pay rises",
    ]:
        assert shown in queue
    assert "Secretly" not in queue
    assert "3 proposals wait" in owner.get("")
    done = owner.post(
        "reviews/decide/",
        verdict="approve",
        reason="Agreed",
        chosen=re.findall(r'name="chosen" value="(.*?)"', queue),
    )
    assert ("Approved: 2." in done, "already stale" in done) == (True, True)
    assert Visitor(ana, acme).get("reviews/?status=decided").count("Agreed") == 2
    assert "high" in owner.get(f"{soul}/versions/")
    assert "rolled back to version 1" in owner.post(f"{soul}/rollback/", value=1)


def test_a_member_corrects_shares_pauses_and_erases_their_own(acme, soul):
    caller = acme.member("ana", "org:hr")
    ana = Visitor(caller, acme)
    caller.load(soul, ["Lives in Porto", "Likes tea"])

    def newest():
        return re.search(r'href="(\S+?)">Correct or share', ana.get("my-memory/"))[1]

    assert "History" in ana.post(newest(), content="Likes coffee", reason="Changed")
    assert "Pinned" in ana.post(f"{newest()}change/", value="pin")
    assert "waits for review" in ana.post(f"{newest()}share/", scope="org:hr:*")
    assert "Paused:" in ana.post("my-memory/pause/", value="pause")
    assert "would erase" in ana.post("memories/forget/", by="query", value="porto")
    assert len(caller.contents(soul)) == 2
    assert "signed receipt" in ana.post("my-memory/erase/", value=newest().split("/")[-2])
    assert (caller.contents(soul), caller.get("reviews")["results"]) == ({"Lives in Porto"}, [])
    ana.post("my-memory/erase/", value="all")
    assert caller.contents(soul) == set()


def test_an_admin_opens_holds_and_erases_a_person(acme, soul):
    caller, owner = acme.member("ana"), Visitor(acme.owner, acme)
    caller.remember(soul, "Likes tea")
    page = person_page(acme, caller)

    assert "Likes tea" in owner.post(f"{page}open/", reason="Complaint")
    assert json.loads(owner.post(f"{page}open/", reason="Request", export="on"))["memories"]
    policy = owner.post("policy/holds/", reason="Case 7", user_id=caller.user_id)
    assert "legal hold" in owner.post(f"{page}erase/")
    owner.post(re.search(r'action="(\S+/release/)"', policy)[1])
    job = re.search(r'hx-get="(/console/jobs/.*?)"', owner.post(f"{page}erase/"))[1]
    run_due_jobs()

    assert "signed receipt" in owner.get(job)


def test_retention_and_checkpoints(acme, soul):
    owner, rule = Visitor(acme.owner, acme), "Expire org:hr:* (episodic) after 30 days"

    assert rule in owner.post(
        "policy/retention/", scope="org:hr:*", layer="episodic", days=30, then="expire"
    )
    assert rule not in owner.post("policy/retention/remove/", value=rule)
    saved = owner.get(re.search(r'href="(\S+?)">Download', owner.post("proof/checkpoint/"))[1])
    assert "intact" in owner.post("proof/", file=SimpleUploadedFile("c.json", saved.encode()))
    assert "All intact" in owner.post(f"{soul}/verify/")


def test_the_queue_shows_editions_imports_and_the_policy_as_what_they_are(acme, soul):
    sam, owner = Visitor(acme.member("sam", role="admin"), acme), Visitor(acme.owner, acme)
    rules = {"title": "Rules", "scope": "org:hr"}
    acme.owner.post(f"{soul}/knowledge", text="28 days.", **rules)
    acme.owner.patch("policy", separate_approver=True, review_scopes=["org:hr:*"])
    acme.owner.post(f"{soul}/knowledge", 200, text="# Leave\n30 days.\n# Notice\nA month.", **rules)
    bring(acme.owner, soul_file())
    assert "second approver" in owner.post(f"{soul}/versions/", mode="autonomous")
    assert "second approver" in owner.post("policy/", secrets="refuse", read_log_days=30)

    queue = sam.get("reviews/")

    for shown in [
        *("an edition of “Rules”", "2 passages are decided together", "A month."),
        *("as an imported file says", "I am Mote.", "autonomous", "approve their own proposals"),
    ]:
        assert shown in queue
    chosen = re.findall(r'name="chosen" value="(.*?)"', queue)
    assert "Not decided (4)" in owner.post("reviews/decide/", verdict="approve", chosen=chosen)
    assert "Approved: 4." in sam.post("reviews/decide/", verdict="approve", chosen=chosen)


def test_a_retired_memory_is_restored_from_its_page(acme, soul):
    owner = Visitor(acme.owner, acme)
    memory = acme.owner.remember(soul, "Likes tea")
    page = f"memories/{soul.removeprefix('souls/')}/{memory['id']}/"

    assert "Restore" not in owner.get(page)
    assert "Restore" in owner.post(f"{page}change/", value="retired")
    assert "Saved." in owner.post(f"{page}change/", value="active")
    assert acme.owner.contents(soul) == {"Likes tea"}
