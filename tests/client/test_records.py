"""What the frameworks' sessions keep, as erasure finds it. It needs no framework."""

import json

import pytest
from soulkeep_client import Soulkeep
from soulkeep_client.frameworks._chats import Chat

from tests.marks import rows_holding

pytestmark = pytest.mark.journey

KEPT = {"role": "user", "content": 'Tabs\t, "quotes", C:\\new, \\n and\r\nlines. ' * 200}


@pytest.fixture
def aria(live, acme, soul):
    with Soulkeep(live, acme.service("org:*").key) as keep:
        yield keep.soul("Aria")


def test_forgetting_finds_a_word_wherever_it_is_in_an_item(aria, superuser):
    chat = Chat(aria, "ticket", "maya", "any")
    hiding = {
        "quokka": {"content": "Pets:\nquokka"},
        "numbat": {"content": "x" * 2983 + " numbat and a bilby"},
        "dunnart": {"arguments": json.dumps({"note": "Pets:\ndunnart"})},
        "José": {"output": json.dumps({"name": "José 😀"})},
    }
    chat.add([KEPT, *hiding.values()])
    assert chat.items() == [KEPT, *hiding.values()]

    for word in hiding:
        aria.forget(word, user_id="maya", apply=True)

    assert chat.items() == [KEPT]
    chat.replace([])
    assert rows_holding(superuser, ["xxxxxxxx", "bilby", "quotes"]) == set()


def test_a_session_goes_on_after_a_redaction(acme, aria, superuser):
    chat = Chat(aria, "ticket", "maya", "any")
    chat.add([{"content": "Tom Becker is ill."}, {"content": "News:\nTom Becker left.\nBye"}, KEPT])

    acme.owner.post("mentions/redact", 200, names=["Tom Becker"])

    assert rows_holding(superuser, ["Becker"]) == set()
    assert chat.items() == [{"content": "News:\n[redacted]\nBye"}, KEPT]
