"""Real OCR and a real speech model; the org's model; and neither."""

import subprocess

import pytest
from fpdf import FPDF
from PIL import Image, ImageChops

from memory.media import ocr
from memory.media.process import run_capped
from soulkeep.lib.errors import TooLarge
from soulkeep.runtime.doctor import _readers
from tests.cast import all_rows, run_due_jobs
from tests.media.samples import PLACE, page, photo, saved, spoken

pytestmark = pytest.mark.journey


def test_a_scan_and_a_voice_note_are_recalled_by_their_words_and_erased(acme, soul, superuser):
    agent = acme.service("org:*")
    scan = photo(page().rotate(181, fillcolor="white"))  # Fed in upside down, and askew.
    agent.remember(soul, "Prefers tea.", user_id="ana")

    picture = agent.upload(f"{soul}/media", "a", scan, 201, user_id="ana", caption="From Bo")
    sound = agent.upload(f"{soul}/media", "b", spoken(), 201, user_id="ana")
    run_due_jobs()

    assert picture["content"] == "From Bo\n\nThe quokka ledger is kept in the blue cabinet."
    for stored, word, kind in [(picture, "quokka", "image/jpeg"), (sound, "elephant", "audio/ogg")]:
        found = agent.recalled(soul, f"Where is the {word}?", user_id="ana")[0]
        assert (found["id"], found["media"]["type"]) == (stored["id"], kind)
        file = agent.send("GET", found["media"]["url"])
        assert (file["Content-Type"], PLACE.encode() in file.content) == (kind, False)
        traces = [word, file.content[-40:].hex()]
        assert all(any(trace in row for row in all_rows(superuser)) for trace in traces)

        agent.post(f"{soul}/forget", 200, query=word, user_id="ana", apply=True)

        assert [row for row in all_rows(superuser) if any(t in row for t in traces)] == []
        agent.get(found["media"]["url"], 404)


def test_a_photo_is_read_into_its_shadow():
    shadow = (
        Image.linear_gradient("L").rotate(90).resize(page().size).point(lambda v: 255 - v * 0.8)
    )

    text = ocr.text_in(ImageChops.multiply(page().convert("L"), shadow), ["eng"])

    assert text == "The quokka ledger is kept in the blue cabinet."


def scanned_pdf():
    document = FPDF()
    document.set_font("helvetica")
    document.add_page()
    document.cell(text="The first page was typed.")
    document.add_page()
    document.image(page(), w=180)
    return bytes(document.output())


def test_a_scanned_pdf_and_a_picture_are_knowledge(acme, soul, superuser):
    once = {"Idempotency-Key": "1"}  # Which puts the storing in a transaction.
    scan = acme.owner.upload(f"{soul}/knowledge", "a.pdf", scanned_pdf(), 201, headers=once)
    notice = saved(page("The wombat gate closes at noon."))
    picture = acme.owner.upload(f"{soul}/knowledge", "notice.png", notice, 201)

    first, second = (acme.owner.recalled(soul, word)[0] for word in ("quokka", "wombat"))
    assert (scan["warnings"], first["source"]["page"]) == ([], 2)
    assert "ledger is kept in the blue cabinet" in first["content"]
    assert acme.owner.send("GET", second["media"]["url"]).content == notice
    for document in (scan, picture):
        acme.owner.delete(f"{soul}/knowledge/{document['id']}")
    traces = ["quokka", "wombat", notice[-40:].hex()]
    assert [row for row in all_rows(superuser) if any(t in row for t in traces)] == []


def test_the_orgs_model_reads_a_scanned_pdf(acme, soul, model, no_readers):
    model.answer = "Gate 12 closes at noon."

    acme.owner.upload(f"{soul}/knowledge", "a.pdf", scanned_pdf(), 201)

    assert acme.owner.recalled(soul, "Gate 12")[0]["source"]["page"] == 2


def test_decoding_is_stopped_at_its_caps(limits):
    limits(media_seconds=1, media_memory_bytes=200_000_000)

    with pytest.raises(TooLarge, match="MEDIA_SECONDS"):
        run_capped(subprocess.run, ["sleep", "600"])
    with pytest.raises(TooLarge, match="MEDIA_MEMORY_BYTES"):
        run_capped(bytearray, 10**9)


def test_with_no_reader_the_file_is_kept_and_the_answer_says_so(acme, soul, no_readers):
    for content, noun in [(saved(page()), "picture"), (spoken(), "sound")]:
        stored = acme.owner.upload(f"{soul}/media", "a", content, 201)

        assert (stored["content"], stored["media"]["read_by"]) == (f"A {noun}.", None)
        assert f"The {noun} is kept, but could not be read." in stored["warnings"][0]
        assert acme.owner.send("GET", stored["media"]["url"]).status_code == 200


@pytest.mark.parametrize(
    ("provider", "picture_mark", "sound_mark"),
    [
        ("openai", "data:image/jpeg;base64,/9j/", '"format": "wav"'),
        ("gemini", '"mimeType": "image/jpeg"', '"mimeType": "audio/wav"'),
        ("anthropic", '"media_type": "image/jpeg"', None),
    ],
)
def test_the_orgs_model_reads_what_the_server_cannot(
    acme, soul, model, no_readers, provider, picture_mark, sound_mark
):
    acme.owner.put("engine", provider=provider, model="scripted", url=model.url)
    model.answer = "Gate 12 closes at noon."

    for content, mark in [(saved(page()), picture_mark), (spoken(kind="wav"), sound_mark)]:
        model.asked.clear()
        stored = acme.owner.upload(f"{soul}/media", "a", content, 201)

        assert [mark in asked.text for asked in model.asked] == [True] * bool(mark)
        read = (model.answer, "model") if mark else ("", None)
        assert (stored["text"], stored["media"]["read_by"]) == read


def test_a_model_that_cannot_see_is_not_at_fault_and_can_be_spared(acme, soul, model, no_readers):
    model.answer = 400
    stored = acme.owner.upload(f"{soul}/media", "a", saved(page()), 201)
    assert "did not take the file" in stored["warnings"][0]
    assert acme.owner.get("engine")["engine"]["last_error"] == ""

    acme.owner.put("engine", provider="openai", model="m", url=model.url, reads_files=False)
    acme.owner.upload(f"{soul}/media", "a", saved(page()), 201)
    assert len(model.asked) == 1


@pytest.mark.parametrize(
    ("content", "limit", "status", "told"),
    [
        (b"", {}, 400, "Is empty"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', {}, 400, "Must be a picture"),
        (saved(page())[:900], {}, 400, "damaged"),
        (saved(page()), {"media_bytes": 1000}, 413, "MEDIA_BYTES"),
        (saved(page()), {"picture_pixels": 1000}, 413, "PICTURE_PIXELS"),
    ],
    ids=["empty", "svg", "cut", "bytes", "pixels"],
)
def test_a_bad_file_is_refused_with_its_cause(acme, soul, limits, content, limit, status, told):
    limits(**limit)

    assert told in acme.owner.upload(f"{soul}/media", "a.png", content, status)["detail"]
    assert acme.owner.contents(soul) == set()


def test_doctor_says_what_can_be_read(no_readers):
    pictures, sounds = _readers()

    assert (pictures.status, sounds.status) == ("skipped", "skipped")
    assert "Tesseract" in pictures.detail
    assert "`speech`" in sounds.detail
