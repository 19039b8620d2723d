"""What people do in a chat, and what is remembered of it."""

import pytest
from django.utils import timezone

from governance.erasure.people import erase_person
from memory.channels.models import Arrival, Reply
from memory.inner_life.models import Outreach
from memory.inner_life.services.follow_ups import raise_follow_up
from memory.media.reading import Found
from memory.models import MediaDraft
from orgs.tenancy import org_transaction
from soulkeep.channels.upkeep import tend_channels, tidy_channels
from tests.agency.conftest import calling
from tests.cast import run_due_jobs
from tests.channels.conftest import ANA, BO, ROOM, each_service, echo, only
from tests.channels.services import Slack, WhatsApp
from tests.console.visitor import Visitor
from tests.marks import rows_holding
from tests.media.samples import page, saved, spoken

pytestmark = pytest.mark.journey


@each_service
def test_someone_links_is_remembered_in_private_and_approves_a_call(
    acme, ana, soul, bot, service, model, crm, grant
):
    model.answer = echo
    bot.ask(ANA, "My pet is a quokka.")
    bot.link(ANA, ana)
    ana.remember(soul, "My pet sleeps beside a wombat.")

    assert any("My pet is a quokka." in text for text in ana.contents(soul))
    assert bot.ask(ANA, "What is my pet?") == "I was shown: quokka wombat."
    assert bot.ask(ANA, "What is my pet?", ROOM) == "I was shown: nothing."
    assert bot.ask(BO, "What is my pet?") == "I was shown: nothing."

    grant("send_mail")
    model.answer = calling("crm__send_mail", "It has gone out.", text="Pay *up* " + "now " * 300)
    for calls, room in enumerate([None, ROOM]):
        service.say(ANA, "Chase Norvik.", room)
        *_, request = parts = bot.work()
        assert '"text": "Pay *up* now' in parts[0].text
        if room:
            service.press(BO, request, "Approve", room)
            assert bot.work()[0].text.startswith(("Only the person", "Nothing of yours"))
        assert len(crm.calls) == calls
        service.press(ANA, request, "Approve", room)
        assert [(s.chat, s.text) for s in bot.work()] == [(request.chat, "It has gone out.")]
        assert len(crm.calls) == calls + 1


def test_a_task_is_given_denied_and_cancelled_in_words(ana, bot, service, model, crm, grant):
    bot.link(ANA, ana)
    grant("send_mail")
    model.answer = calling("crm__send_mail", "I left it.", text="Pay up")

    for answer, outcome in [("/deny", "I left it."), ("/cancel", "That task is cancelled.")]:
        service.say(ANA, "/task Chase Norvik.")
        assert [bool(sent.buttons) for sent in bot.work()] == [False, True]
        assert bot.ask(ANA, "/tasks") == "• Chase Norvik. (waiting)"
        assert bot.ask(ANA, answer) == outcome

    assert (crm.calls, bot.ask(ANA, "/approve")) == (
        [],
        "Nothing of yours waits for approval here.",
    )


def test_a_yes_to_something_else_approves_nothing(ana, bot, service, model, crm, grant):
    bot.link(ANA, ana)
    grant("send_mail")
    model.answer = calling("crm__send_mail", "It has gone out.", text="Pay up")
    bot.ask(ANA, "Chase Norvik.")
    assert (bot.ask(ANA, "Yes"), len(crm.calls)) == ("It has gone out.", 1)
    bot.ask(ANA, "Chase Kestrel.")
    model.answer = "Would you like a joke?"
    bot.ask(ANA, "I am bored.")

    assert (bot.ask(ANA, "Yes"), len(crm.calls)) == ("Would you like a joke?", 1)


def test_an_edit_stops_a_task_on_the_old_words(ana, bot, service, model, grant):
    bot.link(ANA, ana)
    grant("send_mail")
    model.answer = calling("crm__send_mail", text="Pay up")
    message = service.say(ANA, "Chase Norvik.")
    bot.work()

    service.edit(ANA, message, "Do not chase Norvik.")

    assert [sent.text for sent in bot.work()] == ["That task is cancelled."]


@pytest.mark.parametrize("words", ["quoted", "its own", "a command's"])
def test_erasing_words_in_a_room_reaches_a_task_that_holds_them(
    acme, ana, soul, bot, service, model, grant, words
):
    bot.link(ANA, ana)
    grant("send_mail")
    model.answer = calling("crm__send_mail", text="Pay up")
    if words == "quoted":
        service.say(BO, "I keep a quokka.", ROOM, addressed=False)
        bot.ask(ANA, "Hello", ROOM)
    else:
        service.say(ANA, "/task " * (words == "a command's") + "Feed my quokka.", ROOM)
        bot.work()
    assert len(ana.get("tasks")["results"]) == 1

    if words == "its own":
        acme.owner.post(
            f"{soul}/forget", 200, id=acme.owner.recalled(soul, "quokka")[0]["id"], apply=True
        )
    else:
        assert "Erased" in bot.ask(BO if words == "quoted" else ANA, "/forget quokka", ROOM)

    assert ana.get("tasks")["results"] == []


@only(Slack)
def test_a_mention_is_answered_once_as_either_event_or_both(bot, service):
    said = {"user": "U1", "channel": "C1", "text": "<@UBOT> Hello", "ts": "1700000000.000001"}

    def replies_to(kind):
        service.deliver({"type": "event_callback", "event": said | {"type": kind}})
        return len(bot.work())

    assert [replies_to("app_mention"), replies_to("message")] == [1, 0]


def test_a_room_reads_only_its_own_words_and_what_it_is_given(acme, ana, soul, bot, service, model):
    model.answer, question = echo, "Who is the mascot?"
    acme.owner.remember(soul, "The mascot is a wombat.", scope="org:*")
    acme.owner.remember(soul, "The mascot of HR is a numbat.", scope="org:hr")
    bot.link(ANA, ana)
    service.say(BO, "The mascot here is a bilby.", ROOM, addressed=False)
    assert bot.work() == []
    bot.wait(days=1)

    assert bot.ask(ANA, question, ROOM) == "I was shown: bilby."
    assert bot.ask(ANA, question) == "I was shown: numbat wombat."
    assert bot.ask(BO, question) == "I was shown: nothing."
    acme.owner.put(bot.room(), scopes=["org:sales:*"])
    assert bot.ask(BO, question, ROOM) == "I was shown: bilby wombat."
    bot.ask(BO, "Hello", ROOM + 1)
    other = acme.owner.get(f"{bot.path}/rooms")["results"][1]
    acme.owner.put(f"{bot.path}/rooms/{other['id']}", scopes=["org:*"])
    assert bot.ask(BO, question, ROOM + 1) == "I was shown: numbat wombat."
    readers = [acme.owner, ana, acme.service("org:*")]
    assert ["bilby" in str(each.recall(soul, question)) for each in readers] == [True, False, False]


def test_with_no_model_it_quotes_passages_with_their_sources(acme, soul, bot, service):
    text, question = "Refunds are paid within ten days.", "When are refunds paid?"
    acme.owner.post(f"{soul}/knowledge", title="Terms", text=text, scope="org:sales")
    service.say(ANA, "The offsite is in Lisbon.", ROOM, addressed=False)
    bot.work()

    assert bot.ask(BO, question) == "I found nothing on that."
    acme.owner.patch(bot.path, outsider_scopes=["org:sales"])
    assert bot.ask(BO, question) == f"{text}\n(Terms)"
    for _ in range(2):
        assert bot.ask(BO, "Where is the offsite?", ROOM).split("\n")[::2] == [
            "The offsite is in Lisbon."
        ]


@each_service
@pytest.mark.parametrize("room", [None, ROOM])
def test_an_edit_corrects_and_a_deletion_erases(acme, soul, bot, service, superuser, room):
    def remembered():
        query = "" if room else f"user_id={service.user_id(ANA)}"
        return str((acme.owner if room else agent).contents(soul, query))

    agent = acme.service()
    message = service.say(ANA, "I keep a quokka at home.", room)
    bot.work()
    assert "quokka" in remembered()

    service.edit(ANA, message, "I keep a wombat at home.", room)
    assert bot.work() == []
    assert ("quokka" in remembered(), "wombat" in remembered()) == (False, True)
    if room:
        service.delete(BO, message, room)
        bot.work()
        assert "wombat" in remembered()
    service.delete(ANA, message, room)
    bot.work()

    assert rows_holding(superuser, ["quokka", "wombat"]) == set()


@each_service
def test_pictures_voice_notes_and_reactions(acme, ana, soul, bot, service, model, monkeypatch):
    def find_text(access, file):
        return Found("I live with a numbat." if "audio" in file.type else "wombat ledger", "ocr")

    monkeypatch.setattr("memory.media.reading.find_text", find_text)
    monkeypatch.setattr("memory.media.decoding.clean", _as_it_is)
    model.answer = echo
    bot.link(ANA, ana)

    assert bot.ask(ANA, "Read this", picture=saved(page())) == "I was shown: wombat."
    assert "numbat" in bot.ask(ANA, "", voice=b"OggS")
    assert ana.contents(soul, "layer=media") == {"wombat ledger", "I live with a numbat."}
    said = {text.split("\n")[0] for text in ana.contents(soul, "layer=episodic")}
    assert said == {"User: Read this", "User: I live with a numbat."}

    service.react(ANA, service.sent[-1], is_up=True)
    bot.ask(BO, "Hello there, who are you?", ROOM)
    service.react(BO, service.sent[-1], is_up=False, room=ROOM)
    assert bot.work() == []
    given = {(f["rating"], f["user_id"]) for f in acme.owner.get("feedback")["results"]}
    assert given == {("up", ana.user_id), ("down", None)}


def _as_it_is(content):
    return MediaDraft("audio/ogg" if content.startswith(b"OggS") else "image/png", content)


def test_a_real_voice_note_is_heard_and_a_broken_file_is_owned_up_to(ana, soul, bot):
    bot.link(ANA, ana)

    bot.ask(ANA, "", voice=spoken())

    assert "elephant" in str(ana.contents(soul, "layer=episodic"))
    assert "could not make out" in bot.ask(ANA, "", picture=b"no picture")


def test_people_see_forget_and_pause_from_the_chat(bot, service, superuser):
    bot.ask(ANA, "I keep a quokka at home.")
    bot.ask(ANA, "My sister has a wombat.")
    service.say(ANA, "I saw a numbat.", ROOM, addressed=False)
    service.say(BO, "I saw a numbat too.", ROOM, addressed=False)

    assert "quokka" in bot.ask(ANA, "What do you remember about me?")
    assert bot.ask(ANA, "/memory", ROOM) == "That is personal, so ask me in a direct message."
    assert "/forget WORDS" in bot.ask(ANA, "Please forget my pet")
    assert "Erased" in bot.ask(ANA, "/forget quokka")
    assert bot.ask(ANA, "/forget numbat", ROOM) == "Erased, for good: 1 memory."
    bot.ask(ANA, "/pause")
    bot.ask(ANA, "I have met a bilby.")
    bot.ask(ANA, "I have met a bilby.", ROOM)
    assert rows_holding(superuser, ["quokka", "bilby", "a numbat."]) == set()
    assert "cannot be undone" in bot.ask(ANA, "/forget everything")
    assert "wombat" in bot.ask(ANA, "/memory")
    bot.ask(ANA, "/forget everything for good")
    bot.ask(ANA, "/resume")
    assert bot.ask(ANA, "/memory") == "I remember nothing of you."
    assert "/pause" in bot.ask(ANA, "/start")


def test_words_are_sealed_screened_dropped_and_erased(acme, bot, service, model, superuser):
    secret, model.answer = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8", echo
    service.say(ANA, f"My quokka has the key {secret}")
    assert rows_holding(superuser, ["quokka", b"quokka".hex()]) == set()
    bot.work()
    assert "quokka" in model.asked[0].text
    assert secret not in model.asked[0].text
    with org_transaction(acme.org.id):
        kept = [list(m.objects.values_list("sealed_content")) for m in (Arrival, Reply)]
    assert kept == [[(None,)], [(None,)]]

    service.say(ANA, "The mascot is a wombat.", ROOM, addressed=False)
    service.failures = [service.slow_down]
    service.say(BO, "Who is the mascot?", ROOM)
    run_due_jobs()
    erase_person(acme.operator, service.user_id(ANA))

    assert bot.work() == []  # That reply quoted her.
    assert rows_holding(superuser, ["quokka", "wombat", service.user_id(ANA)]) == set()
    bot.wait(days=31)
    tidy_channels(acme.operator)
    with org_transaction(acme.org.id):
        assert [arrival.sender.user_id for arrival in Arrival.objects.all()] == [f"telegram:{BO}"]
        assert not Reply.objects.exists()


def test_a_link_works_once_and_briefly_and_can_be_undone(acme, globex, ana, soul, bot):
    ana.remember(soul, "I keep a quokka at home.")
    assert "personal" in bot.ask(ANA, "/link", ROOM)
    stale = bot.ask(ANA, "link").split()[-1].removeprefix("https://soulkeep.example")
    Visitor(globex.owner, globex).get(stale, 404)
    Visitor(ana, acme).open(stale, "Link it").send(400)
    bot.wait(minutes=16)
    Visitor(ana, acme).get(stale, 404)
    assert "quokka" not in bot.ask(ANA, "/memory")

    Visitor(acme.owner, acme).get(bot.link(ANA, ana), 404)

    assert "quokka" in bot.ask(ANA, "/memory")
    assert "Telegram channel " in Visitor(ana, acme).get("my-memory/")
    Visitor(ana, acme).open("chat-accounts/", "Unlink").send()
    assert "quokka" not in bot.ask(ANA, "/memory")
    bot.link(ANA, ana)
    acme.owner.delete(f"members/{ana.user_id}")
    assert bot.ask(ANA, "/memory") == "This account is closed, so I cannot answer."


@only(Slack)
def test_only_an_address_that_the_workspace_verified_links(acme, ana, soul, bot, service):
    for member in (acme.owner, ana):
        member.remember(soul, "I keep a quokka at home.")
    owner = {
        "team_id": "T1",
        "is_email_confirmed": True,
        "profile": {"email": "Owner@acme.example"},
    }
    service.users = {
        "U1": owner | {"is_email_confirmed": False},
        "U2": owner | {"team_id": "T2"},
        "U3": owner | {"profile": {"email": ana.user_id}},  # Her invite was copied, not mailed.
        "U4": owner | {"profile": {"display_name": acme.owner.user_id}},
        "U5": owner,
    }

    assert ["quokka" in bot.ask(user, "/memory") for user in range(1, 6)] == [False] * 4 + [True]


@only(WhatsApp)
def test_a_follow_up_waits_for_the_persons_hours_and_the_services_window(
    acme, ana, soul, bot, service
):
    def arriving():
        tend_channels(acme.operator)
        return bot.work()

    bot.wait(days=7 - timezone.now().weekday(), hours=10 - timezone.now().hour)  # A Monday.
    acme.owner.patch(f"{soul}/features", follow_ups=True)
    bot.link(ANA, ana)
    assert "9:00 to 17:00 (UTC)" in bot.ask(ANA, "/followups on 9-17 UTC")
    ana.post(f"{soul}/open-items", content="Send the quokka quote.", due=str(timezone.localdate()))
    bot.wait(days=2)
    with org_transaction(acme.org.id):
        Outreach.objects.update(next_at=timezone.now())
        outreach = Outreach.objects.get()
    raise_follow_up(acme.operator, outreach.id)

    assert arriving() == []
    bot.wait(hours=10)
    bot.ask(ANA, "/help")
    assert arriving() == []
    bot.wait(hours=13)
    [follow_up] = arriving()
    assert "quokka" in follow_up.text
    service.react(ANA, follow_up, is_up=True)
    bot.work()
    assert ana.get("follow-ups")["results"][0]["rating"] == "helpful"


def test_reviewers_get_a_link_to_what_waits(acme, ana, soul, bot):
    def offered(text):
        ana.post(f"{soul}/memories/{ana.remember(soul, text)['id']}/share", 202, scope="org:hr")
        tend_channels(acme.operator)
        return [(sent.chat, sent.text) for sent in bot.work()]

    bot.link(ANA, ana)
    bot.link(BO, acme.owner)
    link = "for your review: https://soulkeep.example/console/reviews/"

    assert offered("Quokkas are paid monthly.") == [(str(BO), f"One thing waits {link}")]
    assert offered("Wombats are paid weekly.") == []
    bot.wait(hours=1)
    tend_channels(acme.operator)
    assert [sent.text for sent in bot.work()] == [f"2 things wait {link}"]
    assert bot.ask(ANA, "/reviews") == "Nothing waits for your review."
