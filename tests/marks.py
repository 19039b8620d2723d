"""Marks, planted in all that can hold one, for the walks that look for leaks."""

from typing import NamedTuple

from tests.cast import Caller, all_rows, run_due_jobs

PERSONAL = "quokka"
SHARED = "wombat"


class Planted(NamedTuple):
    ana: Caller
    # What every member of Acme may know, and what only Ana and the admins may.
    common: list[str]
    hidden: list[str]
    # What not even an admin may see.
    personal: list[str]


def plant(acme, soul):
    """Ana, an admin who works in HR, leaves marks in everything that can hold one."""
    owner, ana = acme.owner, acme.member("ana", role="admin")
    owner.post("scopes", name=f"org:hr:{SHARED}")
    hr_soul = owner.post("souls", name=SHARED, scope="org:hr:*", persona=f"I know {SHARED}")
    mine = {"layer": PERSONAL, "domain": PERSONAL, "metadata": {"mark": PERSONAL}}
    personal = ana.remember(soul, f"Tea or coffee? Prefers tea. {PERSONAL}", **mine)
    ana.patch(f"{soul}/core", human=PERSONAL)
    shared = ana.remember(soul, f"Tea or coffee? {SHARED}", scope="org:hr", domain=SHARED)
    owner.post("aliases", user_id=ana.user_id, alias=f"slack:{SHARED}")
    owner.post("templates", source=f"name: {SHARED}")
    invite = owner.post("invites", email=f"{SHARED}@acme.example")
    key = ana.post("keys", name=SHARED, kind="member")
    document = ana.post(f"{soul}/knowledge", title=SHARED, text=f"Tea. {SHARED}", scope="org:hr")
    run_due_jobs()
    job = ana.get("jobs")["results"][0]
    ids = [row["id"] for row in (hr_soul, shared, invite, key, job, document)]
    return Planted(
        ana,
        common=[soul.removeprefix("souls/")],
        hidden=[*ids, SHARED, hr_soul["did"], ana.user_id, f"slack:{SHARED}"],
        personal=[personal["id"], PERSONAL],
    )


def rows_holding(superuser, secrets):
    return {row for row in all_rows(superuser) if any(secret in row for secret in secrets)}
