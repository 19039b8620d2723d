"""The parts that need no database."""

from datetime import UTC, date, datetime, timedelta
from random import Random
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from common.errors import Conflict, Invalid
from continuity import claims, hollowness, pacing, stance
from continuity.seed_file import Entry, Seed
from continuity.seed_layout import fitted, identity_seed

BRACED = """#SEED v0.3
#born:2030-05-06 #condensed:2030-06-01T08:00 #sessions:12
@META{project:Wren|model:any}
@KERN{
  1:truth>comfort
  2:ask_first
}
@SELF{name:Wren|am:audit_aide}
@STATE{state:calm}
@BEZIEHUNG{lead{ola:lead,brief}}
@MEM{
  [kern|c:0.9|r:4]2030-05-09.audit:no_receipt→no_refund
  [aktiv|c:0.5|r:0]2030-05-20.office:moves_in_June
}
@PLANS{next:learn_tax}
"""
BARE = """#SEED v0.1
#geboren:2030-05-06 #sessions:12

@META
project:Wren
@KERN
1:truth>comfort
2:ask_first
@SELF
name:Wren|am:audit_aide
@STATE
state:calm
@RELATIONSHIP
ola:lead,brief
@MEM
[core|c:0.9|r:4]2030-05-09.audit:no_receipt→no_refund
[active|c:0.5|r:0]2030-05-20.office:moves_in_June
@PLANS
next:learn_tax
"""
SOUL = {"name": "Wren", "archetype": "", "role": "", "persona": "", "core_values": []}


def seed_of(axioms):
    return identity_seed(SOUL | {"axioms": axioms}, creator="Acme", born=date(2030, 1, 1))


def entry(text, tag="core"):
    return Entry(tag, 0.9, 1, date(2030, 1, 2), "topic", text)


@pytest.mark.parametrize("text", [BRACED, BARE, f"```\n{BARE}```\n"])
def test_a_seed_is_read_with_braces_or_without(text):
    seed = Seed.read(text)

    assert (seed.born, seed.sessions) == (date(2030, 5, 6), 12)
    assert seed.axioms == ["truth>comfort", "ask first"]
    assert seed.entries[0] == ("core", 0.9, 4, date(2030, 5, 9), "audit", "no receipt→no refund")
    assert seed.blocks["BONDS"] == ["ola:lead,brief"]
    assert seed.blocks["PLANS"] == ["next:learn_tax"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BRACED.replace("v0.3", "v0.9"), "versions are"),
        (BRACED.replace("#sessions:12", ""), "header"),
        (BRACED.replace("@STATE{state:calm}", "@STATE{}"), "lacks @STATE"),
        (BRACED[: BRACED.index("[aktiv")], "never closes @MEM"),
        (BRACED + "x" * 8192, "limit is 8,192"),
        (BRACED.replace("c:0.9", "c:nan"), "needs a tag"),
        (BRACED.replace("2030-05-09", "2030-15-09"), "malformed"),
    ],
)
def test_a_faulty_seed_is_refused_by_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        _ = Seed.read(text).entries


LINES = st.text(st.sampled_from("ab _{}|:@#[]\n`.1é下"), min_size=1, max_size=60).filter(str.strip)


@settings(phases=[Phase.generate])
@given(st.lists(LINES, min_size=1, max_size=7), st.lists(LINES, max_size=5))
def test_any_axiom_and_core_memory_survives_a_seed(axioms, core):
    again = Seed.read(fitted(seed_of(axioms), list(map(entry, core)), []).text)

    assert again.axioms == [" ".join(axiom.split()) for axiom in axioms]
    assert [found.text for found in again.entries] == [" ".join(text.split()) for text in core]


def test_other_memories_give_way_and_core_ones_are_shortened_but_never_dropped():
    others = [entry("An ordinary memory. " * 20, "active")] * 100

    usual = fitted(seed_of(["Be kind."]), [entry("Stays")], others)
    crowded = fitted(seed_of(["Be kind."]), [entry("word " * 500)] * 40, others)

    assert 3800 < len(usual.text.encode()) <= 4096
    assert usual.warnings == []
    assert (crowded.text.count("[core|"), crowded.kept) == (40, 0)
    assert "shortened to fit: 40" in crowded.warnings[0]
    with pytest.raises(Conflict, match="unpin some"):
        fitted(seed_of(["Be kind."]), [entry("word " * 500)] * 200, [])


@pytest.mark.parametrize(
    ("one", "other", "clashes"),
    [
        ("Refunds need approval.", "Refunds do not need approval.", True),
        ("Returns are accepted within 30 days.", "Returns are accepted within 14 days.", True),
        ("The standup is on Monday.", "The standup is on Tuesday.", True),
        ("The standup is on Monday.", "The standup is not on Tuesday.", False),
        ("Invoice 4471 is paid.", "Invoice 4472 is not paid.", False),
        ("Plan Gold costs $20.", "Plan Silver costs $10.", False),
        ("Likes tea.", "Likes cycling.", False),
        ("Likes coffee with milk.", "Does not like coffee with sugar.", False),
        ("Refunds need approval.", "Do refunds not need approval?", False),
    ],
)
def test_statements_clash_only_on_one_matter(one, other, clashes):
    assert list(stance.clashing_pairs([one, other], "english")) == [(0, 1)] * clashes


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ("I promise refunds to anyone who asks.", 2),
        ("I can't promise refunds.", None),
        ("I delete files without asking.", 1),
        ("I like short answers.", None),
    ],
)
def test_words_are_held_against_axioms(text, broken):
    axioms = ["Trust: Never delete files without asking.", "Limits: Never promise refunds."]

    assert stance.Commitments(axioms, "english").broken_by(text) == broken


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("You told me that your daughter studies in Lisbon.", "supported"),
        ("On Monday you mentioned your daughter studies in Lisbon.", "supported"),
        ("You told me that your daughter studies in Porto.", "unsupported"),
        ("You said you eat shellfish.", "contradicted"),
        ("You said the trial lasts 30 days.", "supported"),
        ("You said the trial lasts 60 days.", "contradicted"),
        ("You said that the warranty covers floods.", "unsupported"),
        ("I told you that the warranty covers floods.", "supported"),
        ("You mentioned a cat.", "unsupported"),
    ],
)
def test_a_claim_is_judged_by_whole_words_figures_and_who_said_it(reply, verdict):
    texts = [
        "My daughter studies in Lisbon.",
        "I never eat shellfish.",
        "The trial lasts 30 days. It is in the catalogue.",
        "User: Hello\nAgent: The warranty covers floods.",
    ]
    memories = [claims.Evidence(uuid4(), text, datetime(2031, 3, 3, tzinfo=UTC)) for text in texts]
    [claim] = claims.claims_in(reply, "english")

    assert claims.judged(claim, memories, "english")[0] == verdict


def test_figures_are_claims_only_in_a_reply_that_looks_back():
    figure = "The budget is 40 euros."

    assert claims.claims_in(f"{figure} Did you say that earlier?", "english") == []
    assert [c.kind for c in claims.claims_in(f"We discussed costs. {figure}", "english")] == [
        "recall",
        "number",
    ]


def test_hollowness_sums_the_specified_parts():
    reply = (
        "Absolutely, great question! Thank you for sharing, I hear you. I'm truly moved by this "
        "profound journey, and by the essence of all that you have been telling me about it."
    )

    assert hollowness.hollow_parts(reply, "Should we ship on Friday?", ["Yes!", "Exactly."]) == {
        "stock_feeling": 0.25,
        "constant_agreement": 0.25,
        "stock_phrases": 0.2,
        "length": 0.15,
        "vagueness": 0.15,
    }
    assert hollowness.hollow_parts("Yes, but run the tests.", "Should we ship on Friday?", []) == {}


def test_the_wait_backs_off_after_the_clamp():
    def wait(unanswered):
        return pacing.delay(Random(1), energy=0, engagement=0, unanswered=unanswered)

    assert [wait(n) / wait(0) for n in (3, 4, 5, 9, 50)] == pytest.approx([1, 1.5, 2, 4, 4])
    assert wait(9) > pacing.LONGEST >= wait(0) >= pacing.SHORTEST


def test_only_working_hours_count_even_as_the_clocks_change():
    zone = ZoneInfo("Europe/Lisbon")
    friday, hours = datetime(2031, 3, 28, 16, tzinfo=zone), pacing.WorkingHours(zone, 9, 17)

    assert hours.after(friday) == friday
    assert hours.after(friday, timedelta(hours=3)) == datetime(2031, 3, 31, 11, tzinfo=zone)


def test_ratings_shift_the_draw():
    def share(kinds, weights):
        dice = Random(0)
        return [pacing.drawn(dice, kinds, weights) for _ in range(2000)].count("dream_share") / 2000

    both = ["dream_share", "memory_reflect"]
    assert share(both, {}) == pytest.approx(0.5, abs=0.04)
    assert share(both, {"dream_share": 3}) == pytest.approx(0.75, abs=0.04)
    assert share(["dream_share"], {"dream_share": 0.1}) == pytest.approx(0.1, abs=0.04)
