from email.message import EmailMessage
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from fpdf import FPDF
from PIL import Image

from memory.models import Space
from orgs.tenancy import org_transaction
from tests.cast import all_rows, manage, read, run_due_jobs

pytestmark = pytest.mark.journey

OPENING, DISCOUNTS = "Listen before you pitch.", "Never go above 15% without approval."


def pdf(*pages, password=None):
    """A page that is None holds only a picture, as a scanned one does."""
    document = FPDF()
    document.set_font("helvetica")
    if password is not None:
        document.set_encryption("owner", password)
    for text in pages:
        document.add_page()
        if text:
            document.multi_cell(40, 6, text)
        else:
            document.image(Image.new("L", (20, 20)))
    return bytes(document.output())


def zipped(members):
    with ZipFile(saved := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


LOCKED_ODT = {"content.xml": b"\x91", "META-INF/manifest.xml": b"<manifest:encryption-data/>"}


def word_document():
    document, saved = docx.Document(), BytesIO()
    document.add_heading("Opening")
    document.add_paragraph(OPENING)
    document.add_page_break()
    document.add_heading("Discounts", 2)
    document.add_paragraph(DISCOUNTS)
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Gold tier", "12%"
    document.save(saved)
    return saved.getvalue()


MARKDOWN = f"---\nauthor: HR\n---\n# Opening\n\n{OPENING}\n\nDiscounts\n---------\n{DISCOUNTS}\n"


def passages(caller, soul):
    found = reversed(caller.get(f"{soul}/memories?domain=knowledge")["results"])
    return [(m["content"], m["source"]["page"], m["source"]["heading"]) for m in found]


@pytest.mark.parametrize(
    ("name", "make", "expected"),
    [
        (
            "Play book.pdf",
            lambda: pdf(OPENING, DISCOUNTS, password=""),
            [(f"Play book\n{OPENING}", 1, None), (f"Play book\n{DISCOUNTS}", 2, None)],
        ),
        (
            "Play book.docx",
            word_document,
            [
                (f"Play book > Opening\n{OPENING}", 1, "Opening"),
                (f"Play book > Opening > Discounts\n{DISCOUNTS}", 2, "Opening > Discounts"),
                ("Play book > Opening > Discounts\nGold tier | 12%", 2, "Opening > Discounts"),
            ],
        ),
        (
            "Play book.md",
            lambda: MARKDOWN.replace("\n", "\r\n").encode("utf-8-sig"),
            [
                (f"Play book > Opening\n{OPENING}", None, "Opening"),
                (f"Play book > Opening > Discounts\n{DISCOUNTS}", None, "Opening > Discounts"),
            ],
        ),
    ],
)
def test_each_format_becomes_passages_that_cite_it(acme, soul, name, make, expected):
    document = acme.owner.upload(f"{soul}/knowledge", name, make(), 201)

    assert passages(acme.owner, soul) == expected
    [best] = acme.owner.recalled(soul, "Do I need approval?")
    assert (best["source"]["title"], best["source"]["document_id"]) == ("Play book", document["id"])


def test_no_heading_column_name_or_broken_word_is_lost(acme, soul):
    document, saved = docx.Document(), BytesIO()
    for text, level in [("Never promise a date", 1), ("Travel", 1), ("Caps", 2)]:
        document.add_heading(text, level)
    for number, row in enumerate(document.add_table(80, 2).rows):
        row.cells[0].text, row.cells[1].text = (
            (f"Town {number}", "120") if number else ("City", "Cap")
        )
    document.save(saved)

    acme.owner.upload(f"{soul}/knowledge", "a.docx", saved.getvalue(), 201)
    acme.owner.upload(f"{soul}/knowledge", "b.pdf", pdf("A reim-\nbursement, EXP-\n4402"), 201)

    rule, *table, page = [text for text, _, _ in passages(acme.owner, soul)]
    assert {text.splitlines()[0] for text in table} == {"a > Travel > Caps"}
    rows = [row for text in table for row in text.splitlines()[1:]]
    assert rows == [f"City: Town {number} | Cap: 120" for number in range(1, 80)]
    assert (rule, page) == ("a > Never promise a date", "b\nA reimbursement, EXP-4402")


def test_a_team_leads_playbook_reaches_the_subtree_and_nobody_else(acme):
    soul = acme.soul(scope="org:sales:*")
    lead, junior = (
        acme.member("lead", manage("org:sales:*")),
        acme.member("bo", read("org:sales:leads")),
    )

    document = lead.post(f"{soul}/knowledge", title="Playbook", text=DISCOUNTS)

    assert document["scope"] == "org:sales:*"
    assert junior.recall(soul, "approval") == [DISCOUNTS]
    junior.post(f"{soul}/knowledge", 403, title="Playbook", text="Anything goes.")
    junior.delete(f"{soul}/knowledge/{document['id']}", 403)
    acme.member("cy", "org:hr").get(f"{soul}/knowledge", 404)


def test_a_new_version_replaces_the_old_and_deleting_leaves_nothing(acme, soul, superuser):
    path = f"{soul}/knowledge"
    acme.owner.remember(soul, OPENING, scope="org:*")
    first = acme.owner.upload(path, "playbook.pdf", pdf("Quokkas first.", OPENING), 201)
    run_due_jobs()

    second = acme.owner.post(path, 200, title="PLAYBOOK", text="Wombats first.")
    acme.owner.upload(path, "playbook.pdf", pdf(None), 400)
    run_due_jobs()

    assert (second["id"], second["version"]) == (first["id"], 2)
    assert acme.owner.contents(soul) == {OPENING, "Wombats first."}
    acme.owner.delete(f"{path}/{first['id']}")
    assert acme.owner.contents(soul) == {OPENING}
    words = ("quokka", "wombat", "playbook")
    assert [row for row in all_rows(superuser) if any(word in row.lower() for word in words)] == []
    with org_transaction(acme.org.id):
        assert Space.objects.get().memory_count == 1
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_scanned_pages_are_reported(acme, soul):
    stored = acme.owner.upload(f"{soul}/knowledge", "a.pdf", pdf(None, OPENING, None), 201)

    assert "page 1, 3, which could not be read" in stored["warnings"][0]


def test_a_file_that_cannot_be_kept_is_refused_with_the_cause(acme, soul, limits, superuser):
    limits(document_passages=3, upload_bytes=100_000)
    before = all_rows(superuser)
    for name, content, status, cause in [
        ("scan.pdf", pdf(None, None), 400, "If it is a scan"),
        ("locked.pdf", pdf(OPENING, password="secret"), 400, "password"),
        ("cut.pdf", pdf(OPENING)[:200], 400, "damaged"),
        ("cut.docx", word_document()[:2000], 400, "damaged"),
        ("old.doc", b"\xd0\xcf\x11\xe0", 400, "save it as DOCX"),
        (
            "locked.xlsx",
            b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
            400,
            "password",
        ),
        ("saved.pdf", b"<!DOCTYPE html><p>Sign in", 400, "it is a web page"),
        ("deck.pptx", b"Plain words", 400, "Is not a PowerPoint"),
        ("files.docx", zipped({"a.txt": b"Tea"}), 400, "ZIP archive"),
        ("bomb.xlsx", zipped({"xl/a.xml": bytes(20_000_000)}), 413, "Unpacks to too much"),
        ("hollow.pptx", zipped({"ppt/a.xml": b"<a/>"}), 400, "damaged"),
        ("locked.odt", zipped(LOCKED_ODT), 400, "password"),
        ("note.eml", b"Just words", 400, "not an e-mail"),
        ("open.csv", b'a,b\n1,2\n3,"4\n5,6\n', 400, "Line 3"),
        ("photo.png", b"\x89PNG", 400, "Must be a PDF"),
        ("notes.txt", "Café".encode("cp1252"), 400, "UTF-8"),
        ("notes.txt", "Cafe".encode("utf-16-le"), 400, "UTF-8"),
        ("blank.md", b" \n", 400, "no text"),
        ("long.md", b"A sentence. " * 400, 413, "SOULKEEP_LIMIT_DOCUMENT_PASSAGES"),
        ("lines.md", b"\n" * 50_001, 413, "50,000 lines"),
        ("huge.md", b"x" * 100_001, 413, "SOULKEEP_LIMIT_UPLOAD_BYTES"),
    ]:
        assert cause in acme.owner.upload(f"{soul}/knowledge", name, content, status)["detail"]
    assert all_rows(superuser) == before


def test_a_text_file_that_notepad_saved_as_unicode_is_read(acme, soul):
    acme.owner.upload(f"{soul}/knowledge", "notes.txt", "Café at nine".encode("utf-16"), 201)

    assert "Café at nine" in acme.owner.recall(soul, "café")[0]


def test_knowledge_by_command(acme, soul, command, tmp_path):
    (file := tmp_path / "Playbook.pdf").write_bytes(pdf(OPENING, DISCOUNTS))

    added = command("knowledge", "add", "Aria", file, "--json").json

    assert "(Playbook, page 2)" in command("soul", "recall", "Aria", "approval").out
    assert "Playbook" in command("knowledge", "list", "Aria").out
    assert "No such file" in command("knowledge", "add", "Aria", tmp_path / "none.md").sentence
    assert command("knowledge", "remove", "Aria", added["id"]).code == 0
    assert command("knowledge", "list", "Aria", "--json").json == []


def test_an_emails_attachments_are_read_or_else_named(acme, soul):
    message = EmailMessage()
    message["Subject"] = "Rules"
    message.set_content("See attached.")
    for name, content, disposition in [
        ("rules.pdf", pdf(OPENING, DISCOUNTS), "inline"),
        ("pay.pdf", pdf(OPENING, password="x"), "attachment"),
        ("setup.exe", b"MZ", "attachment"),
    ]:
        kind = {"maintype": "application", "subtype": "octet-stream"}
        message.add_attachment(content, **kind, filename=name, disposition=disposition)

    locked, other = acme.owner.upload(f"{soul}/knowledge", "a.eml", bytes(message), 201)["warnings"]

    source = acme.owner.recalled(soul, "approval")[0]["source"]
    assert (source["heading"], source["page"]) == ("rules.pdf", 2)
    assert "pay.pdf was not read. Has a password" in locked
    assert "setup.exe was not read" in other
