"""Connecting a tool, and approving its call from the chat, in Chromium."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.agency.conftest import calling
from tests.cast import run_due_jobs
from tests.console.test_browser import CHROMIUM
from tests.console.visitor import Visitor


@pytest.mark.journey
@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH")
def test_a_call_is_approved_in_the_chat(acme, soul, crm, model, live):
    # Playwright's loop runs in this thread, so jobs are run in another.
    def work():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: (run_due_jobs(), connections.close_all())).result()

    session = Visitor(acme.owner).client.cookies["sessionid"].value
    model.answer = calling("crm__send_mail", "It has gone out.", text="<b>Pay</b> up\u200b")
    with sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=CHROMIUM).new_context(base_url=live)
        context.add_cookies([{"name": "sessionid", "value": session, "url": live}])
        expect.set_options(timeout=30_000)
        page = context.new_page()
        page.goto("/console/tools/")
        page.get_by_label("Name").fill("crm")
        page.get_by_label("Address").fill(crm.url)
        page.get_by_role("button", name="Connect").click()
        expect(page.get_by_text("answered 401")).to_be_visible()
        page.get_by_label("Token").fill("t0ken")
        page.get_by_role("button", name="Connect").click()
        page.get_by_role("form", name="Grant send_mail").get_by_role("button").click()
        expect(page.get_by_role("button", name="Revoke")).to_be_visible()

        page.goto(f"/console/{soul}/chat/")
        page.get_by_label("You say").fill("Chase Norvik.")
        page.get_by_role("button", name="Send").click()
        expect(page.locator("#task pre")).to_contain_text(r"<b>Pay</b> up\u200b")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#task h2")).to_have_text("Running")
        work()
        expect(page.locator("#task")).to_contain_text("It has gone out.")
        model.answer = "You are welcome."
        page.get_by_label("You say").fill("Thanks.")
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".memories .text")).to_have_text(
            ["Chase Norvik.", "It has gone out.", "Thanks.", "You are welcome."]
        )

        page.goto("/console/tasks/")
        page.get_by_label("What is it to do?").fill("Sum up the week.")
        page.get_by_label("Start at").fill("2099-01-05T09:00")
        page.get_by_role("button", name="Give the task").click()
        expect(page.locator("#task")).to_contain_text("5 Jan, 09:00")
        page.get_by_role("button", name="Cancel the task").click()
        expect(page.locator("#task h2")).to_have_text("Cancelled")
        page.reload()
        expect(page.locator("#task h2")).to_have_text("Cancelled")
    assert crm.calls == [("send_mail", "<b>Pay</b> up\u200b")]
