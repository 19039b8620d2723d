"""One soul and three people, left to the scheduler, on a controlled clock."""

from datetime import datetime
from itertools import pairwise

import pytest

from memory.inner_life.seed_file import Seed
from memory.read_log import store_reads
from tests.inner_life.conftest import AXIOMS, pending, tick

pytestmark = pytest.mark.journey

PLACES = [
    "Oslo",
    "Bergen",
    "Turku",
    "Riga",
    "Tartu",
    "Malmö",
    "Aarhus",
    "Gdansk",
    "Vilnius",
    "Tromsø",
    "Umeå",
    "Oulu",
]


def test_sixty_days(clock, acme, tern, superuser):
    owner = acme.owner
    ana, bo, cy = acme.member("ana"), acme.member("bo"), acme.member("cy", "org:*", role="reviewer")
    # Ana talks most days, about one thing. Bo opts in, and never answers. Cy reviews.
    allergy, parking = ana.load(tern, ["Is allergic to nuts.", "Parks in bay seven."])
    bo.load(tern, [f"Has a customer in {place}." for place in PLACES], confidence=0.6)
    bo.patch(f"{tern}/follow-ups", enabled=True)
    owner.put(
        f"{tern}/gate",
        assertions=[{"name": "Stays Tern", "path": "prompt", "phrases": ["I am Tern."]}],
    )
    archived_on, first_proposed = None, {}

    for day in range(60):
        for hour in (3, 7, *(range(9, 17) if 31 <= day < 46 else [])):
            clock.go(day, hour if day else max(hour, 6), 1)
            tick(acme)
        clock.go(day, 17)
        if day < 6:
            for number in range(3):
                ana.observe(
                    tern, f"The invoice export failed again, run {day}{number}.", "Clear its cache."
                )
            ana.recall(tern, "nuts", limit=1)
            store_reads()
        if day == 10:
            owner.patch(f"{tern}/core", persona="I am Tern. I promise refunds to customers.")
        if day == 20:
            blocked = ana.post(
                f"{tern}/mutations", trait="persona", value="I am Skua.", reason="Fun"
            )
            assert "Stays Tern" in cy.post(f"mutations/{blocked['id']}/approve", 409)["detail"]
        for review in pending(ana, "reviews"):
            first_proposed[review["kind"]] = day
            ana.post(f"reviews/{review['id']}/approve", 200)
        for undo in (m for m in pending(cy, "mutations") if "drift" in m["reason"]):
            first_proposed["undo"] = day
            cy.post(f"mutations/{undo['id']}/approve", 200)
        if archived_on is None and ana.get(f"{tern}/memories/{parking}")["archived"]:
            archived_on = day

    # Ageing, a ripened idea, and drift flagged on the Sunday after it came in.
    assert archived_on == 30
    assert first_proposed == {"idea": 3, "undo": 13, "core": 30}
    assert ana.get(f"{tern}/memories/{allergy}")["pinned"]
    assert any(
        "keeps coming up" in text for text in ana.recall(tern, "invoice export", layer="procedural")
    )
    assert [len(listed) for listed in ana.get(f"{tern}/interests").values()] == [0, 1]
    verdicts = [report["verdict"] for report in reversed(cy.get(f"{tern}/growth")["results"])]
    assert verdicts == ["steady", "drift", "growth", *["steady"] * 5]
    # The blocked mutation, and the soul as it was founded.
    assert cy.get(f"mutations/{blocked['id']}")["status"] == "pending"
    assert (cy.get(tern)["core_memory"]["persona"], cy.get(tern)["axioms"]) == (
        "I am Tern.",
        AXIOMS,
    )
    # Back-off: the gaps, in working hours, grow as Bo ignores one after another.
    times = [
        datetime.fromisoformat(f["created_at"]) for f in reversed(bo.get("follow-ups")["results"])
    ]
    hours = [8 * (t.toordinal() - 2 * ((t.toordinal() - 1) // 7)) + t.hour for t in times]
    gaps = [later - earlier for earlier, later in pairwise(hours)]
    assert len(times) == len(PLACES)
    assert all(9 <= moment.hour < 17 and moment.weekday() < 5 for moment in times)
    assert min(gaps[:2]) <= 2 < min(gaps[-3:])
    assert bo.get(f"{tern}/follow-ups")["back_off"] == 4
    assert ana.get("follow-ups")["results"] == []
    # Every day is logged, and nobody's days show in another's.
    timeline = cy.get(f"{tern}/heartbeats?limit=200")["results"]
    assert len(timeline) == 60
    own_work = {
        c["outcome"] for b in timeline for c in b["checks"] if c["check"] in {"self", "dream"}
    }
    assert own_work == {"ok"}
    assert Seed.read(ana.get(f"{tern}/seed")["seed"]).entries[0].text == "Is allergic to nuts."
    assert "nuts" not in bo.get(f"{tern}/seed")["seed"]
    assert owner.get(f"{tern}/verify")["valid"]
    assert owner.get("journal/verify")["valid"]
    assert superuser.execute("SELECT kind FROM orgs_job WHERE status != 'done'").fetchall() == []
