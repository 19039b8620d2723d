from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.facts import UTTERANCES, judge
from memory.dreaming.patterns import wording_of
from memory.learning.language.entities import chart_of
from memory.learning.language.facts import statements_in
from memory.learning.language.sentiment import marker_of
from memory.learning.levels import Standing
from memory.periods import relative_dates

WEDNESDAY = date(2026, 3, 4)


def facts_in(text):
    return [statement.text for statement in statements_in(text, WEDNESDAY)]


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        (
            "My name is Ana Silva and I live in Fernwick.",
            ["is called Ana Silva", "lives in Fernwick"],
        ),
        ("i live in leeds", ["lives in leeds"]),
        ("I’m a buyer at Norvik. Who signs this?", ["works at Norvik", "is a buyer"]),
        ("I don't like long meetings", ["dislikes long meetings"]),
        ("I don't work at Norvik any more.", ["no longer works at Norvik"]),
        ("I like my coffee black", ["likes their coffee black"]),
        ("I joined Altura yesterday.", ["works at Altura (since 2026-03-03)"]),
        ("I'm on leave next week.", ["is on leave next week (2026-03-09 to 2026-03-15)"]),
    ],
)
def test_what_people_say_of_themselves_becomes_facts(said, facts):
    assert facts_in(said) == [f"User {fact}." for fact in facts]


@pytest.mark.parametrize(
    "said",
    [
        "Do I live in Fernwick?",
        "I live in Fernwick, right?",
        "If I live in Fernwick, what is the tax?",
        "Imagine this. I live in Fernwick.",
        'Bo said "I live in Fernwick".',
        "Bo thinks I live in Fernwick.",
        "I live in Fernwick, said Bo.",
        "Mira lives in Fernwick.",
        "> I live in Fernwick",
        "User lives in Fernwick.",
        "User: I live in Fernwick\nAgent: Noted.",
        "I live in fear of Mondays.",
        "I like that idea.",
        "Oh great, I love outages.",
    ],
)
def test_what_they_ask_suppose_quote_or_joke_does_not(said):
    assert facts_in(said) == []


@pytest.mark.parametrize("file", sorted(UTTERANCES.glob("*.jsonl")), ids=lambda file: file.stem)
def test_the_labelled_utterances_meet_the_targets(file):
    counts = judge(file)

    assert counts["wrong"] <= 0.1 * counts["found"]
    assert counts["missed"] <= 0.5 * counts["labelled"]


@pytest.mark.parametrize(
    ("said", "days"),
    [
        ("We met the day before yesterday", ["2026-03-02"]),
        ("It broke on Monday", ["2026-03-02"]),
        ("I will call on Monday", ["2026-03-09"]),
        ("It is due in two days", ["2026-03-06"]),
        ("We did it in two days", []),
        ("We start on 2 March, as I said last Friday", ["2027-03-02", "2026-02-27"]),
        ("It ended in May", ["2025-05-01 to 2025-05-31"]),
        ("It was 2 March 2020, you may recall", []),
    ],
)
def test_relative_dates_follow_the_tense(said, days):
    assert list(map(str, relative_dates(said, WEDNESDAY))) == days


@pytest.mark.parametrize(
    ("said", "label"),
    [
        ("This is useless, I am furious!!", "frustration"),
        ("I feel sad and lonely", "sadness"),
        ("This is not good", "sadness"),
        ("Amazing, I am thrilled!", "excitement"),
        ("Thanks for that", "gratitude"),
        ("I'm confused by this", "confusion"),
        ("The invoice is attached", "neutral"),
    ],
)
def test_markers(said, label):
    assert marker_of(said).label == label


def test_only_what_the_person_asserts_links_names():
    chart = chart_of(
        "User: Mira works at Norvik. Does Bo work at Altura?\nAgent: Cy works at Zenith."
    )

    assert chart.links == {("mira", "works_at", "norvik")}
    assert (chart.entities["mira"].kind, chart.entities["altura"].kind) == ("person", "name")


def test_one_word_can_tell_two_facts_apart():
    assert wording_of("The budget is approved.") == wording_of("budget is now APPROVED")
    others = [
        "Budget is approved",
        "Budget is not approved",
        "Budget was approved",
        "Is budget approved",
        "-5",
        "5",
    ]
    assert len(set(map(wording_of, others))) == len(others)


def test_levels():
    assert Standing(1, 90, 100).plus(15) == (2, 5, 150)
    assert Standing(10, 99, 100).plus(15) == (10, 100, 100)


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            [
                "I",
                "I'm",
                "my",
                "live in",
                "a",
                "Norvik",
                "not",
                "{",
                "}",
                "next",
                "on 31 Feb",
                ",",
                ":",
                '"',
                "?",
                "\n",
                "like",
                "İ",
                "预算",
                "is",
            ]
        ),
        max_size=12,
    )
)
def test_no_text_breaks_the_readers(words):
    text = " ".join(words)

    assert all(fact.startswith("User ") for fact in facts_in(text))
    assert all(chart_of(text).entities)
    assert -1 <= marker_of(text).valence <= 1
