from datetime import date

import numpy as np
import pytest

from benchmarks import statements
from benchmarks.facts import UTTERANCES, judge
from memory.facts import rules
from memory.facts.comparing import Comparer
from memory.facts.sifting import sift

WEDNESDAY = date(2026, 3, 4)


def statements_in(said, reply=""):
    return sift(Comparer(), said, reply, WEDNESDAY).statements


def facts_in(said, reply=""):
    return [statement.text for statement in statements_in(said, reply)]


def test_the_encoder_knows_a_translation_and_minds_no_other_text_in_its_batch():
    texts = ["I live in Cologne.", "Ich wohne in Köln.", "The invoice was late."]

    alike = Comparer().similarities(texts[:1], texts[1:])

    assert alike[0, 0] > 0.95 > 0.2 > alike[0, 1]
    alone, together = Comparer().sentences(texts[:1]), Comparer().sentences(texts)
    assert np.allclose(alone[0].encoded.layers, together[0].encoded.layers, atol=1e-4)


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("We're on the Enterprise plan with 140 seats, renewal is in May.", "circumstance"),
        ("Please stop sending me SMS.", "request"),
        ("Ich wohne seit März in Köln und arbeite bei Norvik.", "circumstance"),
        ("Moro em Recife e sou alérgica a camarão.", "circumstance"),
        ("I'm allergic to peanuts, shellfish and eggs", "circumstance"),
        ("I live nowhere near Oslo", "circumstance"),
        ("I'm lactose intolerant, what can I order?", "circumstance"),
        ("Our export has been broken for three weeks.", "problem"),
        ("Wir ziehen am 7. Januar nach Bremen um.", "plan"),
    ],
)
def test_a_lasting_sentence_is_kept_whole(said, kind):
    [statement] = statements_in(f"Hi! {said}\nHow are you?")

    assert (statement.text, statement.details.kind) == (said, kind)


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        (
            "My name is Ana Silva and I live in Fernwick.",
            ["is called Ana Silva", "lives in Fernwick"],
        ),
        ("I live in Fernwick and work at Norvik", ["lives in Fernwick", "works at Norvik"]),
        ("I don’t like long meetings", ["dislikes long meetings"]),
        ("I joined Altura yesterday.", ["works at Altura (since 2026-03-03)"]),
        ("I joined Norvik last year.", ["works at Norvik (since 2025)"]),
        ("I joined Norvik in January.", ["works at Norvik (since 2026-01)"]),
        (
            "I joined Norvik last week.",
            ["works at Norvik (since some time from 2026-02-23 to 2026-03-01)"],
        ),
    ],
)
def test_a_sentence_that_rules_read_whole_is_worded_by_them(said, facts):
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
        "I live in Fernwick. Just kidding.",
        "```\nI live in Fernwick\n```",
        "Stell dir vor, ich wohne in Köln.",
        "> I live in Fernwick",
        "User lives in Fernwick.",
        "User: I live in Fernwick\nAgent: Noted.",
        "I live in fear of Mondays.",
        "I like that idea.",
        "Oh great, I love outages.",
    ],
)
def test_what_they_ask_suppose_quote_or_joke_is_no_fact(said):
    assert facts_in(said) == []


def test_of_the_agents_words_only_promises_are_kept():
    reply = "Sorry about that. You work at Norvik. I'll send you a credit note by Friday."

    [promise] = statements_in("ok", reply)

    assert promise.text == "Agent promised: I'll send you a credit note by Friday."
    assert promise.details.metadata.items() >= {"owner": "agent", "due": "2026-03-06"}.items()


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
    said = f"{words} {name}."

    assert facts_in(said) in ([f"User {says} {name}."], [said])


@pytest.mark.parametrize(
    "said",
    [
        "I live nowhere near Oslo",
        "I live near Oslo",
        "I work at Marks and Spencer",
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
def test_a_rule_that_cannot_be_sure_reads_nothing(said):
    assert rules.parse(said, WEDNESDAY).clauses == []


def test_the_statements_benchmark_counts_by_language(tmp_path):
    file = tmp_path / "set.jsonl"
    file.write_text(
        '{"text": "I live in Oslo.", "language": "en", "kind": "circumstance"}\n'
        '{"text": "I live in Bergen.", "language": "en", "kind": "joke"}\n'
        '{"text": "Wie bitte?", "language": "de", "kind": "question"}\n'
    )

    groups = statements.judge(file)

    assert +groups[statements.ENGLISH] == {"lines": 2, "lasting": 1, "kept": 2, "right": 1}
    assert +groups[statements.OTHERS] == {"lines": 1}


@pytest.mark.journey
@pytest.mark.parametrize("file", sorted(UTTERANCES.glob("*.jsonl")), ids=lambda file: file.stem)
def test_the_labelled_utterances_meet_the_targets(file):
    counts = judge(file)

    assert counts["wrong"] <= 0.1 * counts["found"]
    assert counts["missed"] <= 0.5 * counts["labelled"]


@pytest.mark.journey
def test_the_development_statements_meet_the_targets():
    for counts in statements.judge(statements.STATEMENTS / "development.jsonl").values():
        assert counts["right"] >= 0.9 * max(counts["lasting"], counts["kept"])
