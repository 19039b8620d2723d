"""Connecting a website, with a slip and a reload, in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cast import at_once, run_due_jobs
from tests.console.test_browser import CHROMIUM
from tests.feedback.test_browser import signed_in
from tests.servers import PATIENCE_SECONDS

pytestmark = [
    pytest.mark.journey,
    pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH"),
]


def test_an_admin_connects_a_site_and_watches_it_sync(acme, soul, live, site):
    ana, faults = acme.member("ana", role="admin"), []
    ana.post(f"{soul}/sources", name="wiki", kind="folder")
    site.page("/a", "Words.")
    site.sitemap("/sitemap.xml", "/a", "/lost")

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)
        page = signed_in(browser, live, ana, "/console/knowledge/", faults)
        page.get_by_role("link", name="Connect a website").click()
        page.get_by_label("Address").fill(site.url)
        for name, told in [("help pages", "Must be up to 60"), ("help", "Connected help.")]:
            page.get_by_label("Name").fill(name)
            page.get_by_role("button", name="Connect").click()
            expect(page.get_by_text(told)).to_be_visible()
        page.reload()
        at_once(run_due_jobs)  # On a thread, since this one has Playwright's event loop.

        expect(page.get_by_text("The site answered 404.")).to_be_visible()
        page.reload()
        expect(page.get_by_role("link", name="On a", exact=True)).to_be_visible()
