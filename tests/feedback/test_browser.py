"""From a thumbs-down to a corrected memory, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cast import PASSWORD
from tests.console.test_browser import CHROMIUM
from tests.servers import PATIENCE_SECONDS

pytestmark = [
    pytest.mark.journey,
    pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH"),
]


def signed_in(browser, live, member, path, faults):
    page = browser.new_context(base_url=live).new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(path)
    page.get_by_label("Email").fill(member.user_id)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in", exact=True).click()
    return page


def test_an_admin_corrects_a_personal_memory_in_five_clicks(acme, soul, live, model):
    ana, cy, faults = acme.member("ana", "org:*"), acme.member("cy", role="admin"), []
    ana.remember(soul, "Our plan has 40 seats.")
    model.answer = "You have forty."
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        hers = signed_in(browser, live, ana, f"/console/{soul}/chat/", faults)
        hers.get_by_label("You say").fill("How many seats do we have?")
        hers.get_by_role("button", name="Send").click()
        hers.get_by_label("Comment").fill("It is 25.")
        hers.get_by_role("button", name="Not helpful").click()
        expect(hers.get_by_text("You marked it as not helpful.")).to_be_visible()

        page, clicks = signed_in(browser, live, cy, "/console/feedback/", faults), []
        expect(page.get_by_role("row", name="Not helpful")).to_be_visible()
        page.expose_function("clicked", lambda: clicks.append(1))
        page.add_init_script("addEventListener('mousedown', () => clicked(), true)")
        page.reload()

        page.get_by_role("link", name="Why?").click()
        expect(page.get_by_label("Reason")).to_be_focused()
        expect(page.locator("body")).not_to_contain_text("40 seats")
        page.keyboard.type("Her thumbs-down")
        page.get_by_role("button", name="Open", exact=True).click()
        expect(page.get_by_text("It is 25.", exact=True)).to_be_visible()
        then = page.get_by_role("list", name="Then")
        then.get_by_text("Correct", exact=True).click()
        then.get_by_label("What it should say").click()
        page.keyboard.press("Control+A")
        page.keyboard.type("Our plan has 25 seats.")
        then.get_by_role("button", name="Save correction").click()

        expect(page.get_by_text("Corrected.")).to_be_visible()
        assert len(clicks) == 5
        page.reload()
        expect(page.get_by_role("list", name="Now")).to_contain_text("25 seats")
        expect(page.get_by_role("list", name="Now")).not_to_contain_text("40 seats")

        then.get_by_text("Correct", exact=True).click()
        then.get_by_label("What it should say").fill(" ")
        then.get_by_role("button", name="Save correction").click()
        expect(page.get_by_text("Give `content` to correct a memory")).to_be_visible()

        hers.goto("/console/my-memory/")
        expect(hers.get_by_text("Her thumbs-down (and corrected a memory)")).to_be_visible()
        page.goto(f"/console/{soul}/")
        expect(page.get_by_role("figure", name="Answers with memory")).to_contain_text(
            "Not helpful: 1"
        )
    assert faults == []
    assert ana.facts(soul) == {"Our plan has 25 seats."}
