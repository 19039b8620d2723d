import re
from datetime import timedelta

from django.utils import timezone

from orgs.models import Person
from orgs.tenancy import org_transaction
from tests.console.visitor import Visitor


def test_my_memory_is_headed_by_my_profile_and_closes_an_item(acme, soul):
    ana = acme.member("ana")
    ana.observe(soul, "I'm vegan <b>really</b>.", "I'll send you the menu by Friday.")
    [item] = ana.get(f"{soul}/open-items")["results"]
    visitor = Visitor(ana, acme)
    page = visitor.get("my-memory/")
    assert "What Aria needs to know" in page
    assert b"<b>really" not in visitor.client.get("/console/my-memory/").content

    visitor.post(re.search(r'action="/console/(people/[^"]*/items/[^"]*)"', page)[1], value="done")

    assert ana.get(f"{soul}/open-items?status=done")["results"][0]["id"] == item["id"]


def test_anothers_profile_takes_an_opening_which_lapses(acme, kim, bot, soul, time_machine):
    kim.says("I'm vegan.", "I'll send you the menu by Friday.", company="Norvik")
    bot.remember(soul, "Norvik pays late.", company="Norvik")
    [item] = kim.get("open-items")["results"]
    with org_transaction(acme.org.id):
        page = f"people/{Person.objects.get(user_id='kim').id}/"
    owner, closing = (
        Visitor(acme.owner, acme),
        f"{page}items/{soul.removeprefix('souls/')}/{item['id']}/",
    )
    assert "Say why" in owner.post(f"{page}profile/", reason=" ")
    assert "vegan" not in owner.get(page)
    owner.post(closing, 403, value="done")

    shown = owner.post(f"{page}profile/", reason="Ticket 88")

    assert ("vegan" in shown, "pays late" in shown) == (True, False)
    assert "vegan" not in Visitor(acme.member("bo", role="admin"), acme).get(page)
    assert "menu by Friday" not in owner.post(closing, value="done")
    time_machine.move_to(timezone.now() + timedelta(minutes=61))
    assert "vegan" not in owner.get(page)
