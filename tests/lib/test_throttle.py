"""Rate limits while Redis is down."""

from datetime import timedelta

import pytest
from django.utils import timezone
from redis import Redis

from soulkeep.lib import throttle
from soulkeep.lib.errors import Throttled


@pytest.fixture(autouse=True)
def redis_is_down(monkeypatch, time_machine, tmp_path):
    absent = Redis(unix_socket_path=str(tmp_path / "absent"), retry=None)
    monkeypatch.setattr("soulkeep.lib.redis.redis_client", lambda: absent)
    time_machine.move_to(timezone.now(), tick=False)


def test_a_process_limits_keys_and_orgs_by_itself(acme, globex, limits, time_machine):
    agent = acme.service()
    time_machine.shift(timedelta(minutes=1))
    limits(requests_per_minute=2, org_requests_per_minute=3)

    def statuses(caller):
        return [caller.send("GET", "me").status_code for _ in range(3)]

    assert statuses(acme.owner) == statuses(globex.owner) == [200, 200, 429]
    assert statuses(agent) == [200, 429, 429]
    time_machine.shift(timedelta(minutes=1))
    assert statuses(acme.owner) == [200, 200, 429]


def test_a_flood_of_counters_takes_bounded_memory_and_frees_no_busy_one(monkeypatch):
    monkeypatch.setattr(throttle, "_local_counts", counts := type(throttle._local_counts)(10))
    throttle.throttle("busy", per_minute=1, refusal="Wait.")

    for number in range(50):
        throttle.throttle(f"passing:{number}", per_minute=1, refusal="Wait.")
        with pytest.raises(Throttled):
            throttle.throttle("busy", per_minute=1, refusal="Wait.")

    assert len(counts) == 10
