from datetime import timedelta

from django.utils import timezone

from soulkeep.tasks import tidy
from tests.cast import all_rows, at_once

EPISODE = {"content": "We met", "layer": "episodic"}


def write(caller, soul, body=EPISODE, status=201):
    return caller.expect(status, "POST", f"{soul}/memories", body, {"Idempotency-Key": "one"})


def count(caller, soul):
    return len(caller.get(f"{soul}/memories")["results"])


def test_a_repeated_write_is_done_once(acme, soul):
    answers = at_once(*[lambda: write(acme.owner, soul)] * 6)

    assert answers == [answers[0]] * 6
    assert count(acme.owner, soul) == 1


def test_the_same_label_on_another_request_is_422(acme, soul):
    write(acme.owner, soul)

    write(acme.owner, soul, EPISODE | {"content": "We parted"}, 422)
    write(acme.owner, acme.soul("Other"), status=422)


def test_a_label_belongs_to_one_key(acme, soul):
    assert write(acme.owner, soul)["id"] != write(acme.member("ana"), soul)["id"]


def test_a_refused_write_leaves_its_label_free(acme, soul):
    write(acme.owner, soul, EPISODE | {"scope": "org:nowhere"}, 404)

    write(acme.owner, soul)


def test_a_label_lasts_a_day(acme, soul, time_machine, superuser):
    write(acme.owner, soul)
    time_machine.move_to(timezone.now() + timedelta(hours=25))

    write(acme.owner, soul)

    assert count(acme.owner, soul) == 2
    time_machine.shift(timedelta(hours=25))
    tidy()
    assert not [row for row in all_rows(superuser) if row.startswith("orgs_idempotency")]
