"""What format 1's patterns stored, made as they made it. The upgrade test runs the real thing."""

from datetime import UTC, datetime

import pytest

from memory.facts.comparing import Comparer
from memory.facts.mending import request_rereading
from memory.facts.reconciling import Facts
from memory.facts.statements import Details, Statement, Typed
from memory.learning.models import Reading
from memory.models import Memory
from memory.write import Writing
from orgs.tenancy import org_transaction
from tests.cast import run_due_jobs


@pytest.fixture
def stored(acme, kim):
    def store(said, text=None, attribute="", value="", month=3):
        when = datetime(2026, month, 4, tzinfo=UTC).isoformat()
        [episode] = kim.post("observe", user_input=said, agent_output="Ok.", occurred_at=when)[
            "memory_ids"
        ]
        with org_transaction(acme.org.id):
            Reading.objects.all().delete()
            episode = Memory.objects.get(public_id=episode)
            with Writing(acme.operator, episode.space.soul) as writing:
                old = Statement(
                    text, said, 7, Details(attribute=attribute), Typed(attribute, value)
                )
                if text:
                    Facts(writing, episode.space, None, Comparer()).learn(old, episode)

    return store


def read_again(acme):
    request_rereading(acme.operator)
    run_due_jobs()


def test_stumps_are_mended_and_what_was_missed_is_found(acme, kim, stored):
    allergies, german = "I'm allergic to peanuts, shellfish and eggs", "Ich bin Vegetarierin."
    stored("My name is Sean O'Brien", "User is called Sean O.", "name", "Sean O")
    stored("I live in St. Louis", "User lives in St.", "home", "St")
    stored(
        "I joined Norvik last year",
        "User works at Norvik (since 2025-01-01).",
        "employer",
        "Norvik",
    )
    stored(allergies, "User is allergic to peanuts.", "likes", "peanuts")
    stored("I like tea", "User likes tea.", "likes", "tea")
    stored(german)
    tea = kim.memories()["User likes tea."]

    read_again(acme)

    assert kim.facts() == {
        "User is called Sean O'Brien.",
        "User lives in St. Louis.",
        "User works at Norvik (since 2025).",
        "User is allergic to peanuts.",
        allergies,
        "User likes tea.",
        german,
    }
    assert kim.memories()["User likes tea."] == tea
    assert acme.owner.get(f"{kim.soul}/verify")["valid"]


def test_a_home_that_a_false_one_retired_comes_back(acme, kim, stored):
    stored("I live in Bergen", "User lives in Bergen.", "home", "Bergen", month=1)
    stored("I live nowhere near Oslo", "User lives in Oslo.", "home", "Oslo")
    assert kim.facts() == {"User lives in Oslo."}

    read_again(acme)

    assert kim.facts() == {"User lives in Bergen.", "I live nowhere near Oslo"}
    assert [edge["target"] for edge in kim.get("graph")["edges"]] == ["bergen"]


def test_what_someone_retired_stays_so(acme, kim, stored):
    stored("I live in Bergen", "User lives in Bergen.", "home", "Bergen")
    [fact] = kim.memories().values()
    kim.bot.patch(f"{kim.soul}/memories/{fact['id']}", user_id="kim", state="retired")

    read_again(acme)

    assert kim.facts() == set()
