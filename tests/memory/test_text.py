"""The functions that read text, with no database."""

from datetime import datetime
from unicodedata import normalize
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.passages import PASSAGE_BYTES, passages_of
from memory.periods import dates_in
from memory.terms import LONGEST_TERM, terms_of

WEDNESDAY = datetime(2026, 3, 11, 9, tzinfo=ZoneInfo("Europe/Lisbon"))
any_text = st.text(st.characters(exclude_categories=["Cs"]))


@pytest.mark.parametrize(
    ("query", "first_day", "day_after"),
    [
        ("in May 2023", "2023-05-01", "2023-06-01"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-09"),
        ("Dec. 31st 2024", "2024-12-31", "2025-01-01"),
        ("since 2024-02-29?", "2024-02-29", "2024-03-01"),
        ("during 2022", "2022-01-01", "2023-01-01"),
        ("Q4 2025", "2025-10-01", "2026-01-01"),
        ("last week", "2026-03-02", "2026-03-09"),
        ("last quarter", "2025-10-01", "2026-01-01"),
        ("three months ago", "2025-12-01", "2026-01-01"),
        ("the past 7 days", "2026-03-04", "2026-03-12"),
        ("last Wednesday", "2026-03-04", "2026-03-05"),
        ("last night", "2026-03-10", "2026-03-11"),
    ],
)
def test_a_date_is_a_whole_period(query, first_day, day_after):
    [period] = dates_in(query, WEDNESDAY).periods

    assert [str(moment.date()) for moment in period] == [first_day, day_after]


@pytest.mark.parametrize("query", ["you may go", "invoice 2041", "INV-2023-05", "the last week"])
def test_what_only_looks_like_a_date_is_not_one(query):
    assert dates_in(query, WEDNESDAY).periods == []


DATE_WORDS = "in last next past ago may feb 29 31 999 0 2023 2023-13-45 q4 years days week on"


@given(
    st.lists(st.sampled_from(DATE_WORDS.split())).map(" ".join),
    st.datetimes(datetime(1000, 1, 1), datetime(9000, 12, 31)),  # noqa: DTZ001
)
def test_any_run_of_date_words_gives_periods_that_run_forwards(query, now):
    assert all(start < end for start, end in dates_in(query, now).periods)


@given(any_text)
def test_normal_form_does_not_change_terms(text):
    terms = terms_of(text, "english")

    assert terms == terms_of(normalize("NFD", text), "english")
    assert all(0 < len(term) <= LONGEST_TERM for term in terms)


@given(any_text, st.integers(1, 300))
def test_passages_fit_and_lose_no_text(text, times):
    passages = passages_of(text * times)

    assert all(len(passage.encode()) <= PASSAGE_BYTES for passage in passages)
    assert "".join("".join(passages).split()) == "".join((text * times).split())
