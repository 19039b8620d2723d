"""Files as spreadsheets, other products and people write them."""

import json
from base64 import b64encode
from datetime import timedelta
from io import BytesIO

import docx
import pytest
from django.utils import timezone
from PIL import Image, PngImagePlugin

from governance.erasure.retention import RETENTION_JOB
from memory.reading.files import read_file
from soulkeep.lib.errors import Invalid
from soulkeep.lib.uploads import Upload
from soulkeep.portability.formats.a2a import read_agent_card
from soulkeep.portability.formats.records import Records
from soulkeep.tasks import tidy
from tests.cast import run_due_jobs
from tests.portability.files import bring, path_of, unzipped, zipped
from tests.portability.test_memories import send

TEA = "3f2b6c1e-9a4d-4f57-8f0e-2d1c5b7a9e10"


def dates_in(*cells, order=None):
    lines = ["content;date;importance", *(f"a;{cell};N/A" for cell in cells)]
    records = Records(Upload("a.csv", "\n".join(lines).encode()), order=order)
    return [r.memory.occurred_at and f"{r.memory.occurred_at:%F %R}" for r in records]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024/01/31", "31 Jan 2024", "31.01.2024", "31. 1. 2024", "1/31/24", "31-Jan-24"),
        *("January 31, 2024", "2024年1月31日", "1706659200", "1/31/2024 12:00 AM"),
        "Wed, 31 Jan 2024 02:00:00 GMT+2",
    ],
)
def test_a_date_is_read_however_it_is_written(cell):
    assert dates_in(cell, "N/A") == ["2024-01-31 00:00", None]


def test_a_columns_order_comes_from_all_of_it_or_is_asked_for():
    assert dates_in("01/02/2024", "31/01/2024")[0] == "2024-02-01 00:00"
    assert dates_in("01/02/2024", "01/31/2024")[0] == "2024-01-02 00:00"
    assert dates_in("01/02/2024", order="day-first") == ["2024-02-01 00:00"]
    with pytest.raises(Invalid, match="date_order"):
        dates_in("01/02/2024", "03/04/2024")


def test_another_code_page_is_never_silently_taken_for_western(acme, soul):
    czech = "content\nPan Dvořák".encode("cp1250")

    assert "“Dvoøák” may be “Dvořák”" in send(acme.owner, soul, czech, 400)["detail"]
    send(acme.owner, soul, czech, encoding="windows-1250")
    report = send(acme.owner, soul, "content\nMuñoz needs 5 m³".encode("cp1252"))

    assert "“Muñoz” may be “Muńoz”" in report["warnings"][0]
    assert acme.owner.contents(soul) == {"Pan Dvořák", "Muñoz needs 5 m³"}
    assert Upload("invites.csv", "Michał,m@example.com".encode("cp1250")).as_text() is None


def test_quoted_numbers_and_capitals_are_read(acme, soul, command, tmp_path):
    (config := tmp_path / "a.yaml").write_text('name: Tern\nocean: {openness: "0.75"}')
    (rules := tmp_path / "r.yaml").write_text('- {kind: Personal, days: "30", then: Expire}')

    send(acme.owner, soul, b'{"content": "a", "importance": "7"}')
    command("soul", "birth", "--config", config)
    imported = path_of(bring(acme.owner, config.read_bytes(), 201, "a.yaml", name="Other"))
    [rule] = command("org", "policy", "--retention", rules, "--json").json["retention"]

    assert acme.owner.get(f"{soul}/memories")["results"][0]["importance"] == 7
    for made in ("souls/Tern", imported):
        assert acme.owner.get(made)["dna"]["personality"]["openness"] == 0.75
    assert (rule["kind"], rule["days"], rule["then"]) == ("personal", 30, "expire")


def test_a_blank_in_a_rules_file_is_not_taken_for_the_default(acme, command, tmp_path):
    rule = "- kind: personal\n  days: 30\n"
    faults = {
        f"{rule}  then:\n": "`then` is blank",
        f"{rule}  then: null\n": "`then` is blank",
        f"{rule}  layer:\n": "line 3: `layer` is blank",
        "": "is empty",
        "# To do\n": "is empty",
    }
    for text, cause in faults.items():
        (path := tmp_path / "rules.yaml").write_text(text)
        assert cause in command("org", "policy", "--retention", path).sentence
    assert acme.owner.get("policy")["retention"] == []


def test_a_record_with_an_id_is_skipped_or_updated(acme, soul):
    def load(*records):
        return send(acme.owner, soul, json.dumps({"results": records}).encode())

    january = {"id": TEA, "memory": "Likes tea", "created_at": "2024-01-05T10:00:00Z"}
    november = january | {"memory": "Likes coffee", "updated_at": "2024-11-05T10:00:00Z"}
    assert [load(january)["imported"] for _ in range(2)] == [{"semantic": 1}, {}]

    assert "replace their earlier version: 1" in load(november)["warnings"][0]
    assert "skipped: 1" in load(january)["warnings"][0]

    [memory] = acme.owner.get(f"{soul}/memories")["results"]
    assert (memory["content"], memory["occurred_at"]) == ("Likes coffee", november["updated_at"])
    for text in ("Row one of a file", "Row one of another"):
        load({"id": 1, "memory": text})
    assert len(acme.owner.contents(soul)) == 3
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_mem0s_expiry_entities_and_pages_are_heeded(acme, soul):
    records = [
        {"memory": "Is in Rome this week", "expiration_date": "2024-02-01"},
        {"memory": "Knows Bo", "entities": [{"id": "e1", "name": "Bo", "type": "user"}]},
    ]
    page = {"count": 200, "next": "https://api.example.com/?page=2", "results": records}

    report = send(acme.owner, soul, json.dumps(page).encode())

    [memory] = acme.owner.get(f"{soul}/memories")["results"]
    [expired] = acme.owner.get(f"{soul}/memories?state=expired")["results"]
    assert (memory["entities"], expired["content"]) == (["Bo"], "Is in Rome this week")
    assert "one page of several" in report["warnings"][0]


def test_chats_may_be_a_json_list(acme, soul, command, tmp_path):
    chat = {"user_id": "lee", "messages": [{"role": "user", "content": "I live in Oslo."}]}
    (path := tmp_path / "chats.json").write_text(json.dumps([chat], indent=2))

    loaded = command("soul", "import-chats", "Aria", path, "--json").json

    assert loaded == {"conversations": 1, "memories": 1}


def card(version, **data):
    about = {"creator_notes": "Contest winner", "tags": ["Contest"], "creator": "Contestant"}
    fields = {"name": "Flux", "description": "{{char}} is a cat.", **about, **data}
    whole = {"spec": f"chara_card_v{version}", "spec_version": f"{version}.0", "data": fields}
    return json.dumps(whole).encode()


def png(**cards):
    text, written = PngImagePlugin.PngInfo(), BytesIO()
    for keyword, content in cards.items():
        text.add_text(keyword, b64encode(content).decode())
    Image.new("RGB", (1, 1)).save(written, "PNG", pnginfo=text)
    return written.getvalue()


GREETING = {"first_mes": "<BOT> purrs at {{User}}."}


@pytest.mark.parametrize(
    "file",
    [
        card(2, **GREETING),
        card(3, **GREETING, assets=[], group_only_greetings=[]),
        png(chara=card(2, description="Older."), ccv3=card(3, **GREETING)),
    ],
    ids=["v2", "v3", "png"],
)
def test_a_character_card_gives_only_the_character(acme, file):
    soul = path_of(bring(acme.owner, file, 201, "flux"))

    prompt = acme.owner.get(f"{soul}/prompt")["prompt"]

    assert prompt.startswith("You are Flux.")
    assert "Flux is a cat." in prompt
    assert "Contest" not in prompt
    assert acme.owner.contents(soul) == {"Default greeting:\nFlux purrs at the user."}


def test_an_agent_card_has_all_that_a2a_requires(acme, soul):
    found = acme.owner.get(f"{soul}/.well-known/agent-card.json?url=https://agent.example/a2a")

    required = ["name", "description", "version", "capabilities", "skills"]
    assert all(found[name] for name in [*required, "defaultInputModes", "defaultOutputModes"])
    assert found["supportedInterfaces"] == [
        {"url": "https://agent.example/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    ]
    assert found["provider"].keys() == {"organization", "url"}
    assert all(found["skills"][0][name] for name in ("id", "name", "description", "tags"))


def test_a_card_for_a2a_1_has_only_its_fields_and_still_carries_the_soul(acme):
    soul = acme.soul(ocean={"openness": 0.9})
    path = f"{soul}/.well-known/agent-card.json"

    found = acme.owner.expect(200, "GET", path, headers={"A2A-Version": "1.0"})

    assert found.keys() == {
        *("name", "description", "supportedInterfaces", "provider", "version", "capabilities"),
        *("defaultInputModes", "defaultOutputModes", "skills"),
    }
    sketch = read_agent_card(found)
    assert sketch.did == acme.owner.get(path)["extensions"]["soul"]["did"]
    assert sketch.dna["personality"]["openness"] == 0.9


def test_a_bad_file_is_given_its_true_cause():
    with pytest.raises(Invalid, match="Is empty"):
        Records(Upload("a.json", b""))
    with pytest.raises(Invalid, match="Not valid JSON"):
        list(Records(Upload("a.json", b"Unauthorized")))
    with pytest.raises(Invalid, match=r"NUL character \(U\+0000\) on line 2"):
        read_file(Upload("a.txt", b"One\nTw\0o"))


def test_a_strict_open_xml_document_is_read():
    document, saved = docx.Document(), BytesIO()
    document.add_heading("Leave", 1)
    document.add_paragraph("It is 25 days.")
    document.save(saved)
    strict = {
        name: part.replace(
            b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"
        ).replace(
            b"schemas.openxmlformats.org/wordprocessingml/2006",
            b"purl.oclc.org/ooxml/wordprocessingml",
        )
        for name, part in unzipped(saved.getvalue()).items()
    }

    [passage] = read_file(Upload("a.docx", zipped(strict))).passages

    assert (passage.headings, passage.text) == (("Leave",), "It is 25 days.")


def test_an_imported_memory_expires_on_its_date(acme, soul, time_machine):
    def in_days(days):
        return f"{timezone.now() + timedelta(days):%Y-%m-%d}"

    def tidied():
        tidy()
        run_due_jobs(RETENTION_JOB)
        return acme.owner.contents(soul)

    trip = {"memory": "Is in Rome", "expiration_date": in_days(3)}
    extended = {"id": TEA, "memory": "Is on leave", "expiration_date": in_days(3)}
    report = send(acme.owner, soul, json.dumps([trip, extended]).encode())
    send(acme.owner, soul, json.dumps([extended | {"expiration_date": in_days(30)}]).encode())
    acme.owner.remember(soul, "Has a lease", metadata={"expiration_date": in_days(3)})
    assert "Records that will expire on their date: 2." in report["warnings"]
    assert len(tidied()) == 3

    time_machine.move_to(timezone.now() + timedelta(5))

    assert tidied() == {"Is on leave", "Has a lease"}
    assert acme.owner.contents(soul, "state=expired") == {"Is in Rome"}
    assert acme.owner.get(f"{soul}/verify")["valid"]
