import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import statements
from benchmarks.facts import UTTERANCES, judge
from memory.dreaming.patterns import wording_of
from memory.learning.language.entities import chart_of
from memory.learning.language.facts import statements_in
from memory.learning.language.sentiment import marker_of
from memory.learning.language.words import sentences_of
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


@pytest.mark.parametrize(
    ("words", "says", "name"),
    [
        ("My name is", "is called", "Sean O'Brien"),
        ("My name is", "is called", "Tamsin May"),
        ("My name is", "is called", "John F. Kerrow"),
        ("My name is", "is called", "Ludo van der Meer"),
        ("My name is", "is called", "Omar al-Rashid"),
        ("I report to", "reports to", "Dr. O'Neil"),
        ("I live in", "lives in", "St. Louis"),
        ("i live in", "lives in", "st. louis"),
        ("I live in", "lives in", "Ft. Worth"),
        ("I live in", "lives in", "King's Lynn"),
        ("I live in", "lives in", "Newcastle upon Tyne"),
        ("I live in", "lives in", "Paris, Texas"),
        ("I work at", "works at", "Fat Odo's"),
        ("I work at", "works at", "Norvik.com"),
        ("I work at", "works at", "J.P. Marlow"),
    ],
)
def test_a_name_is_kept_whole(words, says, name):
    assert facts_in(f"{words} {name}.") == [f"User {says} {name}."]


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        (
            "I'm allergic to peanuts, shellfish and eggs",
            ["is allergic to peanuts", "is allergic to shellfish", "is allergic to eggs"],
        ),
        ("I use Python, Go and Rust", ["uses Python", "uses Go", "uses Rust"]),
        ("I'm allergic to nuts and lupin", ["is allergic to nuts and lupin"]),
        ("I'm allergic to peanut butter", ["is allergic to peanut butter"]),
        ("I'm allergic to nuts, book a table", ["is allergic to nuts"]),
        ("I have asthma and Bo has diabetes", ["has asthma"]),
        ("I like tea, coffee and cocoa", ["likes tea, coffee and cocoa"]),
        ("I like tea, not coffee", ["likes tea"]),
        ("I have two kids, a dog and a cat", ["has two kids, a dog and a cat"]),
        ("I manage sales, support and billing", ["manages sales, support and billing"]),
        ("I live near Oslo", ["lives near Oslo"]),
        ("I'm mostly vegan", ["is mostly vegan"]),
        ("I'm a vegan chef", ["is a vegan chef"]),
        ("I hate meetings when they overrun", ["hates meetings when they overrun"]),
        ("I hate night shifts", ["hates night shifts"]),
        ("I don't work nights at Norvik", ["does not work nights at Norvik"]),
        ("I left Norvik for Altura", ["no longer works at Norvik"]),
        ("I stopped using Slack months ago", ["no longer uses Slack"]),
        ("Bo isn't my manager anymore", ["no longer reports to Bo"]),
        ("Note that I live in Oslo", ["lives in Oslo"]),
    ],
)
def test_a_fact_says_what_the_sentence_did(said, facts):
    assert facts_in(said) == [f"User {fact}." for fact in facts]


@pytest.mark.parametrize(
    "said",
    [
        "I live nowhere near Oslo",
        "I live far outside Oslo",
        "I live anywhere but in Oslo",
        "I live in Oslo in my dreams",
        "I live in Oslo, I think",
        "I live in Oslo or Bergen",
        "I live in Oslo until June",
        "I live in Oslo this week",
        "On weekends, I live in Oslo",
        "One day I live in Oslo",
        "I doubt that I live in Oslo",
        "I moved to Oslo and moved back",
        "I own a house in Spain",
        "I don't only live in Oslo",
        "I don't live alone in Oslo",
        "I am not a manager at Norvik",
        "I don't use Slack on weekends",
        "I don't love tea",
        "I don't like tea as much as coffee",
        "It's not because I hate tea",
        "I live in Stoke on Trent",
        "My name is Ana Bela Costa Lima Prado",
        "I work at Studio 54",
        "I work for Norvik competitors",
        "I report to Bo's boss",
        "I joined Bo for lunch",
        "I left Norvik at 5pm",
        "I have a baby shower",
        "I have diabetes in my family",
        "I'm vegetarian but eat fish",
        "I know Java developers",
        "I'm looking for a native French speaker",
    ],
)
def test_a_rule_that_cannot_be_sure_gives_no_fact(said):
    assert facts_in(said) == []


@pytest.mark.parametrize(
    ("words", "since"),
    [
        ("last year", "2025"),
        ("in January", "2026-01"),
        ("last week", "some time from 2026-02-23 to 2026-03-01"),
    ],
)
def test_a_period_does_not_become_a_day(words, since):
    [statement] = statements_in(f"I joined Norvik {words}.", WEDNESDAY)

    assert statement.text == f"User works at Norvik (since {since})."
    assert statement.when is None


@pytest.mark.parametrize(
    "sentences",
    [
        ["I live in St. Louis.", "It is warm."],
        ["Ich komme am 7. Januar.", "Danke."],
        ["I have 7.", "You have 8."],
        ["La Sra. Olmedar firma.", "¿Vale?"],
        ["i said no.", "ask again!", "why?"],
        ["I want plan B.", "I use ASP.NET."],
        ["Half of a pair is \ud800.", "It stays."],
        [f"This is sentence number {n} of many." for n in range(300)],
    ],
)
def test_sentences(sentences):
    assert sentences_of(" ".join(sentences)) == sentences
    assert sentences_of("\n".join(sentences)) == sentences


@pytest.mark.parametrize("unit", ["„a. ", "St. ", "7. Mai ", ".", " ", "(a. ", "a\n"])
def test_a_hostile_text_is_split_quickly_and_whole(unit):
    text = unit * (65536 // len(unit))

    started = time.process_time()
    sentences = sentences_of(text)

    assert time.process_time() - started < 2
    assert "".join("".join(sentences).split()) == "".join(text.split())


def test_the_statements_benchmark_counts_by_language(tmp_path):
    file = tmp_path / "set.jsonl"
    file.write_text(
        '{"text": "I live in Oslo.", "language": "en", "kind": "circumstance"}\n'
        '{"text": "I live in Narnia.", "language": "en", "kind": "joke"}\n'
        '{"text": "Wie bitte?", "language": "de", "kind": "question"}\n'
    )

    groups = statements.judge(file)

    assert +groups[statements.ENGLISH] == {"lines": 2, "lasting": 1, "kept": 2, "right": 1}
    assert +groups[statements.OTHERS] == {"lines": 1}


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
