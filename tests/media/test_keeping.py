"""A file shares its memory's readers, and its fate."""

import json
from base64 import b64decode

import openai
import pytest
from soulkeep_client import NotFound, Soulkeep

from governance.services import unread_media
from memory.media import reading
from orgs.services.quotas import set_quota
from tests.cast import Caller, run_due_jobs
from tests.console.visitor import Visitor
from tests.media.samples import PLACE, audio_part, image_part, page, photo, saved, spoken
from tests.portability.files import bring, download, export, path_of, unzipped, zipped

pytestmark = [pytest.mark.journey, pytest.mark.usefixtures("words")]

PICTURE = saved(page().resize((110, 30)))
SECRET = "The key is AKIAIOSFODNN7EXAMPLE."


def keep(caller, soul, content=PICTURE, status=201, **fields):
    return caller.upload(f"{soul}/media", "a", content, status, **fields)


def file_of(caller, memory):
    return download(caller, memory["media"]["url"])


def count_files(superuser):
    return superuser.execute("SELECT count(*) FROM memory_mediafile").fetchone()[0]


def test_a_file_is_served_to_the_memorys_readers_and_cannot_act(acme, soul, globex, words):
    ana, bo = acme.member("ana", "org:hr:*"), acme.member("bo", "org:sales:*")
    own, shared = keep(ana, soul), keep(ana, soul, scope="org:hr")
    keep(bo, soul, status={403, 404}, scope="org:hr")
    assert words["readings"] == 2

    for memory, others in [(own, [bo, acme.owner, globex.owner]), (shared, [bo, globex.owner])]:
        path = f"{soul}/memories/{memory['id']}/media"
        in_console = f"/console/memories/{soul.removeprefix('souls/')}/{memory['id']}/media/"
        for served in (ana.send("GET", path), Visitor(ana).client.get(in_console)):
            assert (served.content, served["X-Content-Type-Options"]) == (PICTURE, "nosniff")
            assert "sandbox" in served["Content-Security-Policy"]
        for other in others:
            other.get(path, 404)
            assert Visitor(other).client.get(in_console).status_code == 404
    for asked, status, content in [
        ("2-5", 206, PICTURE[2:6]),
        ("-3", 206, PICTURE[-3:]),
        ("99999-", 416, b""),
    ]:
        part = ana.send("GET", own["media"]["url"], headers={"Range": f"bytes={asked}"})
        assert (part.status_code, part.content) == (status, content)


def test_a_repeated_request_reads_and_stores_once(acme, soul, words):
    first, second = (keep(acme.owner, soul, headers={"Idempotency-Key": "1"}) for _ in range(2))
    assert (first, words["readings"]) == (second, 1)

    one, other = (keep(acme.owner, soul, layer="semantic", metadata='{"a": 1}') for _ in range(2))
    assert one["id"] != other["id"]
    assert one["metadata"] == {"a": 1}


def test_corrections_and_copies_carry_the_file_until_its_words_go(acme, soul, superuser):
    ana = acme.member("ana", "org:hr:*")
    first = keep(ana, soul)
    corrected = ana.post(f"{soul}/memories/{first['id']}/supersede", content="A ledger.")
    copy = ana.post(f"{soul}/memories/{corrected['id']}/share", 202, scope="org:hr")
    assert file_of(ana, corrected) == file_of(acme.owner, copy) == PICTURE
    assert f"{copy['id']}/media/" in Visitor(acme.owner, acme).get("reviews/")

    ana.post(f"{soul}/forget", 200, query="quokka", apply=True)

    assert count_files(superuser) == 0
    assert ana.get(f"{soul}/memories/{corrected['id']}")["media"] is None


def test_a_secret_is_refused_or_its_file_is_dropped(acme, soul, words, superuser):
    words["text"] = SECRET
    assert "secret" in keep(acme.owner, soul, status=400)["detail"]

    acme.owner.patch("policy", secrets="redact")
    stored = keep(acme.owner, soul)

    assert (stored["media"], count_files(superuser)) == (None, 0)
    assert "AKIA" not in json.dumps(stored)


def test_files_count_against_the_quota(acme, soul):
    set_quota(acme.operator, {"media_bytes": len(PICTURE) + 10})
    first = keep(acme.owner, soul)
    assert "media bytes" in keep(acme.owner, soul, status=409)["detail"]

    acme.owner.post(f"{soul}/forget", 200, id=first["id"], apply=True)
    keep(acme.owner, soul)


def test_a_messages_files_are_read_once_and_go_with_it(acme, soul, words, superuser):
    agent, words["text"] = acme.service("org:*"), "I live in Lisbon."
    parts = [audio_part(spoken()), image_part(PICTURE), image_part(b"Not one")]
    chat = [{"role": "user", "content": parts}, {"role": "assistant", "content": "Lovely city."}]

    seen = agent.post(f"{soul}/observe", 200, user_id="ana", messages=chat)
    later = [*chat, {"role": "user", "content": "Which trams run at night?"}]
    again = agent.post(f"{soul}/observe", 200, user_id="ana", messages=later)
    run_due_jobs()

    episode, picture = (agent.get(f"{soul}/memories/{i}?user_id=ana") for i in seen["memory_ids"])
    assert (episode["media"]["type"], file_of(agent, picture)) == ("audio/ogg", PICTURE)
    assert episode["content"] == "User: I live in Lisbon.\nAgent: Lovely city."
    assert "left out" in seen["warnings"][0]
    assert (len(again["memory_ids"]), words["readings"]) == (1, 2)
    assert any("Lisbon" in fact for fact in agent.facts(soul, "user_id=ana"))
    agent.post(f"{soul}/forget", 200, id=episode["id"], user_id="ana", apply=True)
    assert count_files(superuser) == 0


def test_a_recording_goes_with_any_sentence_of_it(acme, soul, words, superuser):
    ana, words["text"] = acme.member("ana"), "Which trams run at night? I live in Lisbon."
    chat = [{"role": "user", "content": [audio_part(spoken())]}]
    [episode] = ana.post(f"{soul}/observe", 200, messages=chat)["memory_ids"]
    run_due_jobs()

    ana.post(f"{soul}/forget", 200, id=ana.fact_id(soul, "Lisbon"), apply=True)

    left = ana.get(f"{soul}/memories/{episode}")
    assert ("trams" in left["content"], left["media"], count_files(superuser)) == (True, None, 0)


def test_a_pictured_document_loses_its_file_with_any_passage(acme, soul, words, superuser):
    words["text"] = "Pay on time. " * 76 + "\n\nThe quokka account is closed."
    stored = acme.owner.upload(f"{soul}/knowledge", "a.png", PICTURE, 201)
    assert (stored["passage_count"], count_files(superuser)) == (2, 1)

    acme.owner.post(f"{soul}/forget", 200, query="quokka", apply=True)

    [left] = acme.owner.get(f"{soul}/memories")["results"]
    assert (left["media"], count_files(superuser)) == (None, 0)


def test_the_client_sends_and_fetches_a_file(acme, soul, live):
    with Soulkeep(live, acme.service("org:*").key) as client:
        aria = client.soul("Aria")
        stored = aria.remember_media(PICTURE, user_id="ana", importance=8, metadata={"a": 1})

        assert (stored.media.type, stored.importance, stored.metadata) == ("image/png", 8, {"a": 1})
        assert aria.get_media(stored.id, user_id="ana") == PICTURE
        with pytest.raises(NotFound):
            aria.get_media(stored.id, user_id="bo")


def test_the_gateway_keeps_a_picture_and_passes_it_on(acme, soul, model, live):
    agent, model.answer = acme.service("org:*"), "It is a ledger."
    client = openai.OpenAI(base_url=f"{live}/v1", api_key=agent.key, max_retries=0)
    messages = [{"role": "user", "content": [image_part(PICTURE)]}]

    client.chat.completions.create(model="Aria", user="ana", messages=messages)

    assert model.asked[0].body["messages"][-1] == messages[0]
    assert file_of(agent, agent.recalled(soul, "quokka", user_id="ana")[0]) == PICTURE


def test_files_travel_in_a_download_and_a_soul_file(acme, globex, soul, superuser):
    ana = acme.member("ana")
    own = keep(ana, soul, spoken())
    first = keep(acme.owner, soul, photo(page()), scope="org:hr")
    shared = acme.owner.post(f"{soul}/memories/{first['id']}/supersede", content="A ledger.")

    [listed] = json.loads(download(ana, "exports", "POST"))["files"]
    assert (listed["memory_id"], b64decode(listed["base64"])) == (own["id"], file_of(ana, own))
    hers = unzipped(export(ana, soul))
    assert [name for name in hers if "soulkeep/media" in name] == ["soulkeep/media/1.ogg"]

    whole = unzipped(export(acme.owner, soul))
    there = path_of(bring(globex.owner, zipped(whole)))
    [arrived] = globex.owner.get(f"{there}/memories")["results"]
    assert file_of(globex.owner, arrived) == file_of(acme.owner, shared)
    assert (arrived["media"]["read_by"], count_files(superuser)) == ("ocr", 4)

    [name] = [name for name in whole if name.endswith(".jpg")]
    there = path_of(bring(globex.owner, zipped(whole | {name: photo(page())}), copy="true"))
    [arrived] = globex.owner.get(f"{there}/memories")["results"]
    assert PLACE.encode() not in file_of(globex.owner, arrived)
    refused = bring(globex.owner, zipped(whole | {name: b"<html>"}), 400, copy="true")
    assert name in refused["detail"]


def test_the_command_keeps_a_file_and_an_orgs_export_has_it(acme, soul, command, tmp_path):
    (path := tmp_path / "a.png").write_bytes(PICTURE)
    stored = command("soul", "remember-media", "Aria", path, "--json").json
    (tarball := tmp_path / "org.tar.gz").write_bytes(download(acme.owner, "org/export", "POST"))
    acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)

    assert command("org", "import", tarball).code == 0

    assert file_of(Caller(acme.owner.key), stored) == PICTURE


def test_an_orgs_import_drops_the_file_whose_secret_it_redacts(
    acme, soul, words, command, tmp_path, superuser
):
    acme.owner.patch("policy", secrets="allow")
    harmless = keep(acme.owner, soul)
    words["text"] = SECRET
    keep(acme.owner, soul)
    (tarball := tmp_path / "org.tar.gz").write_bytes(download(acme.owner, "org/export", "POST"))
    acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)

    assert command("org", "import", tarball, "--secrets", "redact").code == 0

    owner = Caller(acme.owner.key)
    carrying = [m["id"] for m in owner.get(f"{soul}/memories")["results"] if m.get("media")]
    assert (carrying, count_files(superuser)) == ([harmless["id"]], 1)


def test_a_file_that_was_not_read_is_read_later(acme, soul, words, command, monkeypatch):
    ana = acme.member("ana")
    with monkeypatch.context() as without:
        without.setattr(reading, "find_text", lambda *_: reading.Found(why_unread="No OCR."))
        keep(ana, soul, caption="From Bo")
        keep(acme.owner, soul, scope="org:*")
    monkeypatch.setattr(unread_media, "find_text", reading.find_text)
    text, words["text"] = words["text"], SECRET
    assert len(command("soul", "read-media", "Aria", "--json").json["unread"]) == 2
    words["text"] = text

    counts = [command("soul", "read-media", "Aria", "--json").json["read"] for _ in range(2)]

    found = [each.recalled(soul, "quokka")[0] for each in (ana, acme.owner)]
    assert (counts, {m["content"] for m in found}) == ([2, 0], {text, f"From Bo\n\n{text}"})
    assert (found[0]["media"]["read_by"], file_of(ana, found[0])) == ("ocr", PICTURE)
