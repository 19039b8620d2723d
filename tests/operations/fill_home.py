"""Run as a script on the first release's code: fill a home, and note its keys."""

import json
import sys
from pathlib import Path

import django
from django.test.utils import setup_test_environment

# That release screened only some fields, so its homes and files can hold such a thing.
SECRET = "ghp_" + "a1" * 18


def fill():
    # These are the release's tests' helpers.
    from tests.cast import Company, run_due_jobs

    acme = Company("Acme")
    owner, ana = acme.owner, acme.member("ana", "org:hr")
    owner.remember(soul := acme.soul(archetype=f"Keeper of {SECRET}"), SECRET, 400)
    owner.post("templates", source=f"name: Leaky\npersona: My token is {SECRET}")
    owner.patch(f"{soul}/features", heartbeat=True, follow_ups=True, reply_checks=True)
    owner.patch(f"{soul}/core", persona="Brisk")
    owner.post(f"{soul}/rollback", version=1, reason=f"It gave away {SECRET}")

    owner.remember(soul, "Refunds take five days.", scope="org:*")
    ana.remember(soul, "Prefers green tea.", conversation=SECRET)
    ana.observe(soul, "I work at Altura.", channel=SECRET, conversation=SECRET)
    bot = acme.service("org:*")
    for said in ("My name is Sean O'Brien", "I live in Faro", "I live nowhere near Turku"):
        bot.observe(soul, said, user_id="sean")
    bot.observe(soul, "Ich bin Vegetarier.", user_id="sean")
    _, unwanted = bot.observe(soul, "I work at Norvik.", user_id="sean")["memory_ids"]
    bot.post(f"{soul}/forget", 200, id=unwanted, user_id="sean", apply=True)
    [proposal] = ana.patch(f"{soul}/core", 202, human="Runs payroll.")["proposals"]
    owner.post(f"mutations/{proposal['id']}/approve", 200)
    typo = ana.remember(soul, "Lives in Oslo.")
    ana.post(f"{soul}/memories/{typo['id']}/supersede", content="Lives in Bergen.")
    ana.patch(f"{soul}/memories/{ana.remember(soul, 'Has a cat.')['id']}", state="retired")
    ana.remember(soul, "A passing thought")
    ana.post(f"{soul}/forget", 200, query="passing", apply=True)

    owner.patch("policy", review_scopes=["org:hr"])
    handbook = "# Leave\n\nStaff get thirty days of leave.\n\n# Pay\n\nPayday is the tenth."
    ana.post(f"{soul}/knowledge", title="Handbook", text=handbook, scope="org:hr")
    run_due_jobs()
    ana.remember(soul, "Cycles to the office.")  # Its job is left for the next release's worker.
    return {"owner": owner.key, "ana": ana.key, "bot": bot.key}


if __name__ == "__main__":
    django.setup()
    setup_test_environment()
    from soulkeep.runtime import installation

    with installation.ready():
        noted = fill() | {"code": installation.__file__}
    Path(sys.argv[1]).write_text(json.dumps(noted))
