"""Run as a script on a release's own code: fill a database, and note what its API answers."""

import json
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

import django
import time_machine
from django.test.utils import setup_test_environment
from django.utils import timezone


def fill():
    # These are the release's modules, and its tests' helpers.
    from tests.cast import Company
    from tests.governance.test_erasure import spread
    from tests.marks import plant

    globex = Company("Globex")
    bo, their_soul = globex.member("bo", "org:hr"), globex.soul()
    spread(globex, their_soul, bo)
    bo.remember(their_soul, "A passing thought")
    bo.post(f"{their_soul}/forget", 200, query="passing", apply=True)
    acme = Company("Acme")
    planted = plant(acme, acme.soul())
    return [(planted.ana, planted.targets), (bo, {"soul": [their_soul.removeprefix("souls/")]})]


def questions(targets):
    """Each read that can be aimed at something, other than downloads, which are journaled."""
    from tests.routes import operations

    for operation in operations():
        is_read = operation.method == "GET" and operation.route.startswith("/api/v1/")
        if is_read and not operation.route.endswith(("/export", "/file")):
            for values in product(*(targets.get(name, []) for _, name in operation.parameters)):
                yield "GET", operation.path(map(quote, values)), None
    for soul, query in product(targets["soul"], ["tea", "Where do I work?"]):
        yield "POST", f"/api/v1/souls/{soul}/recall", {"query": query}


def answers(callers):
    for caller, targets in callers:
        for method, path, body in questions(targets):
            response = caller.send(method, path, body)
            with suppress(ValueError):
                yield [caller.key, method, path, body, response.status_code, response.json()]


if __name__ == "__main__":
    django.setup()
    setup_test_environment()
    from soulkeep.runtime import installation

    # No job runs once there is a webhook, so nothing is sent to this address.
    with installation.ready(), patch("common.outbound.resolve", lambda host: ["1.2.3.4"]):
        callers = fill()
        with time_machine.travel(now := timezone.now(), tick=False):
            noted = {"code": installation.__file__, "at": now.isoformat()}
            noted["answers"] = list(answers(callers))
    Path(sys.argv[1]).write_text(json.dumps(noted))
