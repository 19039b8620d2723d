"""Connecting a bot, giving a room its scopes and linking an account, in Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.cast import run_due_jobs
from tests.channels.conftest import ANA, ROOM
from tests.console.test_browser import CHROMIUM
from tests.console.visitor import Visitor


@pytest.mark.journey
@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH")
def test_an_admin_connects_a_bot_and_links_their_account(acme, soul, service, public, live):
    def chat():
        service.say(ANA, "/help", ROOM)
        service.say(ANA, "/link")
        run_due_jobs()
        connections.close_all()

    session = Visitor(acme.owner).client.cookies["sessionid"].value
    with sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=CHROMIUM).new_context(base_url=live)
        context.add_cookies([{"name": "sessionid", "value": session, "url": live}])
        page = context.new_page()
        page.goto("/console/channels/")
        assert '"socket_mode_enabled": true' in page.get_by_label("Manifest").input_value()
        page.get_by_role("link", name="Telegram").click()
        page.get_by_label("Another address").fill(service.url)
        page.get_by_label("Bot token").fill("42:wrong")
        page.get_by_role("button", name="Connect and check").click()
        expect(page.get_by_text("Telegram does not accept the token.")).to_be_visible()
        page.get_by_label("Bot token").fill(service.token)
        page.get_by_role("button", name="Connect and check").click()
        expect(page.get_by_text("@aria_bot is connected.")).to_be_visible()

        with ThreadPoolExecutor(1) as pool:  # Playwright's loop runs in this thread.
            pool.submit(chat).result()
        page.reload()
        page.get_by_role("link", name="Choose scopes").click()
        page.get_by_label("org:sales and below").check()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("cell", name="org:sales:*")).to_be_visible()
        page.get_by_role("button", name="Check the connection").click()
        expect(page.get_by_text("Telegram accepts it.")).to_be_visible()

        page.goto(re.search(r"/console/\S+", " ".join(sent.text for sent in service.sent))[0])
        page.get_by_label("I asked for this link myself").check()
        page.get_by_role("button", name="Link it").click()
        expect(page.get_by_role("cell", name=f"telegram:{ANA}")).to_be_visible()
