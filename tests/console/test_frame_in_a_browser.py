"""The sidebar, its menus and the theme, under the content security policy."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.test_browser import CHROMIUM
from tests.servers import PATIENCE_SECONDS, Installation


@pytest.mark.journey
@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH")
def test_the_frame_works_with_no_evaluated_script(tmp_path):
    faults = []
    with Installation(tmp_path).up() as server, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_context(base_url=server.url).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type != "error" or faults.append(line.text))

        home = page.goto(re.search(r"http\S+/accounts/link/\S+", server.output)[0])
        assert "script-src 'self'" in home.headers["content-security-policy"].split("; ")
        assert page.evaluate("Object.keys(Chart.instances).length") == 1

        page.locator(".account summary").click()
        page.get_by_role("button", name="Dark").click()
        page.get_by_label("Show or hide the sidebar").click()
        page.goto("/api/docs")
        expect(page.locator(".opblock").first).to_be_visible(timeout=PATIENCE_SECONDS * 1000)
        page.goto("/console/souls/")
        expect(page.locator("html")).to_contain_class("dark")
        expect(page.locator("#nav-sidebar")).to_be_hidden()

        page.set_viewport_size({"width": 390, "height": 700})
        page.reload()
        page.get_by_label("Show or hide the sidebar").click()
        page.locator(".account summary").click()
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_role("button", name="Sign in", exact=True)).to_be_visible()
    assert faults == []
