from http.server import BaseHTTPRequestHandler

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cast import PASSWORD
from tests.console.test_browser import CHROMIUM
from tests.oauth.flows import App, query_of
from tests.servers import serving


class Callback(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Back in the app")


@pytest.mark.journey
@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH")
def test_the_content_security_policy_lets_the_browser_go_back(live, ana, soul):
    with serving(Callback) as site, sync_playwright() as driver:
        app = App.registered(live, f"{site}/back", name="Desk <b>assistant</b>")
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        page.goto(app.address())
        page.fill("[name=login]", ana.user_id)
        page.fill("[name=password]", PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading")).to_have_text("Connect Desk <b>assistant</b>")
        page.reload()
        page.get_by_label("Read: recall").check()
        page.get_by_role("button", name="Allow").click()
        expect(page.get_by_text("Back in the app")).to_be_visible()
        tokens = app.trade(query_of(page.url)["code"])
        assert (tokens["scope"], app.works(tokens)) == ("memory:read", True)

        page.goto(f"{live}/console/connections/")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Revoke").click()
        expect(page.get_by_text("Nothing is connected.")).to_be_visible()
        assert not app.works(tokens)
