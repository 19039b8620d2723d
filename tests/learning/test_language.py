import json
import time
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.facts import rules
from memory.learning.language.entities import chart_of
from memory.learning.language.sentiment import marker_of
from memory.learning.language.words import sentences_of
from memory.learning.levels import Standing
from memory.periods import relative_dates

WEDNESDAY = date(2026, 3, 4)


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

    assert all(clause.typed.value in text for clause in rules.parse(text, WEDNESDAY).clauses)
    assert all(chart_of(text).entities)
    assert -1 <= marker_of(text).valence <= 1


@pytest.mark.journey
def test_the_classifier_reads_feeling_if_it_is_on_and_here(acme, soul, settings, command, tmp_path):
    def feeling():
        [episode] = acme.owner.observe(soul, "Ich bin so traurig, mein Hund ist tot.", "Oh.")[
            "memory_ids"
        ]
        checks = {
            check["name"]: check["detail"]
            for check in json.loads(command("doctor", "--json").out)["checks"]
        }
        return acme.owner.get(f"{soul}/memories/{episode}")["emotion"], checks["feeling"][:13]

    settings.FEELING_MODEL = True
    assert feeling() == ("sadness", "The classifie")
    settings.MODEL_DIR = tmp_path
    emotion, reader = feeling()
    assert (emotion == "sadness", reader) == (False, "The word list")
