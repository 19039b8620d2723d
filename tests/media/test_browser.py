"""Adding a picture and a sound, with a slip and a reload, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.test_browser import CHROMIUM
from tests.feedback.test_browser import signed_in
from tests.media.samples import page as paper
from tests.media.samples import photo, spoken
from tests.servers import PATIENCE_SECONDS

pytestmark = [
    pytest.mark.journey,
    pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH"),
]


def test_a_member_adds_a_photo_and_a_voice_note_and_the_page_has_both(acme, soul, live, words):
    ana, faults = acme.member("ana"), []

    def send(content):
        file = {"name": "a", "mimeType": "application/octet-stream", "buffer": content}
        page.get_by_label("A picture or a sound").set_input_files(file)
        page.get_by_role("button", name="Remember").click()

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        page = signed_in(browser, live, ana, "/console/memories/", faults)
        page.get_by_role("link", name="Add a picture or a sound").click()
        send(b"<html>")
        expect(page.get_by_text("Must be a picture")).to_be_visible()
        send(photo(paper(), "HEIF"))
        page.get_by_role("link", name="Add a picture or a sound").click()
        send(spoken())
        expect(page.get_by_text("Remembered.")).to_be_visible()

        page.reload()

        expect(page.get_by_alt_text("This memory's picture")).to_have_js_property(
            "naturalWidth", 1100
        )
        sound = page.get_by_label("This memory's sound")
        sound.evaluate("sound => sound.load() || sound.play()")
        assert sound.evaluate("sound => sound.duration") > 2
    assert [fault for fault in faults if "400" not in str(fault)] == []
    assert len(ana.get(f"{soul}/memories")["results"]) == 2
