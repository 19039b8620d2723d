"""The pages about memory say what is true, and take only what they showed."""

import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.cast import all_rows, run_due_jobs
from tests.console.test_pages import person_page
from tests.console.visitor import Visitor
from tests.memory.test_sharing import approve_all


def replace(visitor, **fields):
    link = re.search(r'href="(\S+?)">Replace', visitor.get("knowledge/"))[1]
    replaces = re.search(r'name="replaces" value="(.*?)"', visitor.get(link))[1]
    return visitor.post(link, replaces=replaces, **fields)


def test_replacing_a_document_in_another_scope_leaves_one_edition(acme, soul):
    acme.owner.post(f"{soul}/knowledge", title="Leave", text="Leave is 20 days.", scope="org:hr")

    replace(Visitor(acme.owner, acme), title="Time off", text="Leave is 25 days.", scope="org:*")

    [document] = acme.owner.get(f"{soul}/knowledge")["results"]
    assert (document["title"], document["scope"], document["version"]) == ("Time off", "org:*", 2)
    assert acme.owner.contents(soul) == {"Leave is 25 days."}


def test_a_new_edition_is_reviewed_by_what_it_changes(acme, soul):
    owner, text = Visitor(acme.owner, acme), "# Desks\nBook one.\n# Leave\nIt is {} days."
    acme.owner.post(f"{soul}/knowledge", title="Handbook", text=text.format(20), scope="org:sales")
    acme.owner.patch("policy", review_scopes=["org:hr"])
    replace(owner, text=text.format(25), scope="org:hr")

    queue = owner.get("reviews/")

    assert "an edition of “Handbook”" in queue
    changed = re.findall(r'aria-label="(?:Before|After)">(.*?)<', queue, re.DOTALL)
    assert changed == ["Leave\nIt is 20 days.", "Leave\nIt is 25 days."]
    approve_all(acme)
    assert [d["scope"] for d in acme.owner.get(f"{soul}/knowledge")["results"]] == ["org:hr"]
    assert acme.owner.contents(soul) == {"Desks\nBook one.", "Leave\nIt is 25 days."}


def test_a_document_of_the_same_title_is_replaced_only_when_asked(acme, soul):
    owner = Visitor(acme.owner, acme)

    def add(name, status=200, **fields):
        file = SimpleUploadedFile(name, name.encode())
        return owner.post("knowledge/new/", status, file=file, scope="org:hr", **fields)

    add("Handbook 2025.txt")

    assert "(Handbook 2025.txt) is already there" in add("Handbook 2025.md", 409)
    assert acme.owner.contents(soul) == {"Handbook 2025\nHandbook 2025.txt"}
    add("Handbook 2025.md", overwrite="on")
    assert acme.owner.contents(soul) == {"Handbook 2025\nHandbook 2025.md"}


def test_erasing_all_leaves_no_bond_and_keeps_its_receipt(acme, soul, superuser):
    caller = acme.member("ana")
    caller.observe(soul, "Thank you, I love this. I live in Oslo.")
    ana, bonds = Visitor(caller, acme), "SELECT sum(interaction_count) FROM souls_relationship"
    assert superuser.execute(bonds).fetchone() == (1,)

    saved = re.search(r'href="(data:.*?)"', ana.post("my-memory/erase/", value="all"))[1]

    assert superuser.execute(bonds).fetchone() == (0,)
    assert "nothing left to erase" in ana.post("my-memory/erase/", value="all")
    assert all(saved in ana.get(page) for page in ("my-memory/", "my-memory/receipts/"))
    assert saved not in Visitor(acme.owner, acme).get("my-memory/receipts/")
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_a_search_is_paged_and_keeps_its_document(acme, soul):
    acme.owner.load(soul, [f"Invoice no{n}" for n in range(120)])
    document = acme.owner.post(f"{soul}/knowledge", title="Terms", text="Pay each invoice soon.")
    owner = Visitor(acme.owner, acme)

    pages = [owner.get("memories/", q="invoice")]
    while link := re.search(r'rel="next" href="(.*?)"', pages[-1]):
        pages.append(owner.get(link[1]))

    found = [n for page in pages for n in re.findall(r"Invoice no(\d+)", page)]
    assert (len(pages), sorted(map(int, found))) == (3, list(range(120)))
    within = owner.get("memories/", q="invoice", document=document["id"])
    assert f'name="document" value="{document["id"]}"' in within
    assert ("Pay each" in within, "Invoice no" in within) == (True, False)


def test_chat_outlives_an_error_and_says_what_is_kept(acme, soul, model):
    owner, chat = Visitor(acme.owner, acme), f"{soul}/chat/"
    assert "remembered for you alone" in owner.post(chat, message="Hi")
    assert "None yet" not in owner.get("engine/")
    owner.post("my-memory/pause/", value="pause")

    assert "nothing of it is kept" in owner.post(chat, message="Hi again")
    assert "Answered, but not remembered" in owner.get("calls/")
    new = {"content": "Tea", "layer": "semantic", "importance": 5}
    assert "You have paused your memory" in owner.post("memories/new/", 409, **new)
    model.answer = 500
    earlier = json.dumps([{"role": "user", "content": "Said before"}])
    failed = owner.post(chat, 502, message="And now?", earlier=earlier)
    assert all(text in failed for text in ('"text">Said before', "And now?", "answered 500"))


def test_a_reload_keeps_the_chat_and_asks_the_model_nothing(acme, soul, model):
    owner, model.answer = Visitor(acme.owner, acme), "Noted."
    owner.open(f"{soul}/chat/", "Send").send(message="Said before")
    tab = owner.form("Send")
    tab.send(message="And now?")

    again = tab.send(message="And now?")

    assert all(text in again for text in ('"text">Said before', "not sent again"))
    assert len(model.asked) == 2


def test_later_pages_of_a_search_leave_out_just_what_the_first_showed(acme, soul):
    owner = Visitor(acme.owner, acme)
    acme.owner.load(soul, [f"Crate {n} holds walnuts" for n in range(60)])
    first = owner.get("memories/", soul=soul.removeprefix("souls/"), q="walnuts")
    acme.owner.load(soul, ["Walnuts"] + [f"Walnuts {n}" for n in range(5)], importance=10)

    second = owner.get(
        re.search(r'rel="next" href="(.*?)"', first)[1],
    )

    assert sorted(map(int, re.findall(r"Crate (\d+)", first + second))) == list(range(60))


def test_erasing_a_member_leaves_the_decisions_that_they_answered(acme, soul, superuser):
    ana, owner = acme.member("ana", "org:hr"), Visitor(acme.owner, acme)
    ana.remember(soul, "Likes tea")
    for n in range(3):
        made = {"proposal_kind": "offer", "summary": "A discount", "proposal": {"off": n}}
        trace = acme.owner.post(f"{soul}/decisions", scope="org:hr", **made)
        said = {"correction_reason": f"Zyxquokka {n}. No.", "structured_reason_tags": ["pricing"]}
        ana.post(f"{soul}/decisions/{trace['id']}/correct", 200, disposition="rejected", **said)
    approve_all(acme)
    page = person_page(acme, ana)

    counts = re.findall(r"<span>(\w+).*?</span><b>(\d+)", owner.get(f"{page}erasure/"))
    job = acme.owner.delete(f"people/{ana.user_id}", 202)["job_id"]
    run_due_jobs()

    assert counts == [("Memories", "1"), ("Team", "3"), ("Lessons", "1")]
    signed = json.loads(acme.owner.get(f"jobs/{job}")["result"]["receipt"]["payload_json"])
    assert (signed["memories"], signed["also"]) == (1, {"answers": 3, "lessons": 1})
    decisions = acme.owner.get(f"{soul}/decisions")["results"]
    assert [d["correction"]["disposition"] for d in decisions] == ["rejected"] * 3
    [lesson] = acme.owner.contents(soul)
    assert lesson.startswith("People keep correcting my proposals for pricing.")
    assert [row for row in all_rows(superuser) if "zyxquokka" in row.lower()] == []
    assert acme.owner.get(f"{soul}/verify")["valid"]
