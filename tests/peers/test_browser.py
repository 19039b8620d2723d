"""Pairing, with a slip and a reload, and then agreeing, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from governance.peers.selectors import EXCHANGE_JOB
from tests.cast import at_once, run_due_jobs
from tests.console.test_browser import CHROMIUM
from tests.feedback.test_browser import signed_in

pytestmark = [
    pytest.mark.journey,
    pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH"),
]


def test_two_admins_pair_their_servers(acme, globex, soul, live, reachable):
    ana, bo, faults = acme.member("ana", role="admin"), globex.member("bo", role="admin"), []
    ana.remember(soul, "I like tea.")

    def exchange():
        theirs.get_by_role("button", name="Exchange now").click()
        expect(theirs.get_by_text("A worker is calling it now.")).to_be_visible()
        at_once(lambda: run_due_jobs(EXCHANGE_JOB))  # This thread has Playwright's event loop.

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        expect.set_options(timeout=30_000)
        ours = signed_in(browser, live, ana, "/console/peers/invite/", faults)
        ours.get_by_label("Name").fill("Lisbon")
        ours.get_by_label("People may agree").check()
        ours.get_by_role("button", name="Make the phrase").click()
        expect(ours.get_by_text("This field is required.")).to_be_visible()
        ours.get_by_label("The whole org").check()
        ours.get_by_role("button", name="Make the phrase").click()
        address, phrase = (ours.get_by_label(each).input_value() for each in ("Address", "Phrase"))
        ours.reload()
        expect(ours.get_by_text("Invited", exact=True)).to_have_count(1)

        theirs = signed_in(browser, live, bo, "/console/peers/follow/", faults)
        theirs.get_by_label("Name", exact=True).fill("Head office")
        theirs.get_by_label("Address").fill(address)
        for typed, told in [(phrase[:-1], "Must be the 8 words"), (phrase, "Following Aria.")]:
            theirs.get_by_label("Phrase").fill(typed)
            theirs.get_by_role("button", name="Follow", exact=True).click()
            expect(theirs.get_by_text(told)).to_be_visible()
        exchange()

        ours.goto(f"{live}/console/my-memory/")
        ours.get_by_role("button", name="Agree").click()
        expect(ours.get_by_text("Your memory travels.")).to_be_visible()
        exchange()
        theirs.reload()
        expect(theirs.get_by_text("0 sent, 1 received")).to_be_visible()
        expect(theirs.get_by_text("In step")).to_be_visible()
        ours.on("dialog", lambda dialog: dialog.accept())
        ours.get_by_role("button", name="Erase", exact=True).click()
        expect(ours.get_by_text("Lisbon: waiting")).to_be_visible()
        exchange()
        ours.goto(f"{live}/console/my-memory/")
        expect(ours.get_by_text("Lisbon: confirmed")).to_be_visible()
        browser.close()

    assert faults == []
