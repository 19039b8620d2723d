"""Dates in languages other than English, with no database."""

from datetime import UTC, datetime, timedelta
from unicodedata import normalize

import pytest

from memory.periods import Dated, dates_in, relative_dates
from memory.recall.question import Wording

WEDNESDAY = datetime(2026, 3, 11, 9, tzinfo=UTC)
MEANT = {
    "2026-03-02 to 2026-03-08": "letzte Woche|in der vergangenen Woche|la semaine dernière"
    "|la semana pasada|la settimana scorsa|na semana passada|vorige week|w zeszłym tygodniu"
    "|tydzień temu|förra veckan|на прошлой неделе",
    "2026-03-03": "le 3 mars|3. März|am 3. Maerz|el 3 de marzo|3 marca|il 3 marzo|mardi 3 mars"
    "|3 de março|op 3 maart|3 марта",
    "2026-03-09": "hace dos días|vor zwei Tagen|il y a 2 jours|dwa dni temu|due giorni fa|am Montag"
    "|vorgestern|avant-hier|lundi dernier|el lunes|w poniedziałek|letzten Montag|há dois dias",
    "2026-03-01 to 2026-03-31": "w marcu|im März|en mars|en marzo|diesen Monat|ce mois-ci|в марте",
    "2023-05-01 to 2023-05-31": "im Mai 2023|mai 2023|en mayo de 2023|w maju 2023|Was war Mai 2023",
    "2023-04-03": "3. April 2023|le 3 avril 2023",
    "2025-01-01 to 2025-12-31": "letztes Jahr|l'année dernière|l'an dernier|im Jahr 2025|en 2025",
    "2026-03-04 to 2026-03-11": "in den letzten 7 Tagen|les sept derniers jours|los últimos 7 días",
    "2026-03-10": "Qu'a-t-il dit hier ?|gestern Morgen|¿Qué pasó ayer?|ayer por la mañana|wczoraj",
    "2026-03-11": "heute Morgen|esta mañana|aujourd'hui",
    "2026-03-12": "Was ist morgen?|Morgen habe ich frei|¿Qué hay mañana?|demain",
}
NO_DATES = (
    "Guten Morgen|Morgen, Anna!|Er joggt jeden Morgen|Der Morgen war kalt|por la mañana|mars|hier"
    "|Wer wohnt hier?|Hier wohnt Anna|Ik woon hier|la planète Mars|Bruno Mars 2024 tour"
    "|I ate 3 Mars bars|Who is Morgen?|en sept jours|seine letzte Woche|am letzten Tag"
    "|la dernière semaine de vacances|Je nage le lundi|Rechnung 2041|el libro de Julio|Maja mówi"
    "|Résume-le en 2000 mots|en 2000 palabras|nel 2000 parole|Sum it up in 2000 words"
)


@pytest.mark.parametrize("meant", MEANT)
def test_a_query_names_a_whole_period(meant):
    for query in MEANT[meant].split("|"):
        for form in ("NFC", "NFD"):
            periods = dates_in(normalize(form, query), WEDNESDAY).periods
            days = [str(Dated("", a.date(), b.date() - timedelta(1))) for a, b in periods]

            assert days[:1] == [meant], query
            assert len({day[5:10] for day in days}) == 1, query


def test_what_only_looks_like_a_date_is_not_one():
    assert [text for text in NO_DATES.split("|") if dates_in(text, WEDNESDAY).periods] == []


@pytest.mark.parametrize(
    ("said", "words", "days"),
    [
        ("Ich war am Montag in Köln.", "am Montag", "2026-03-09"),
        ("Wir treffen uns am Montag.", "am Montag", "2026-03-16"),
        ("J'ai déménagé le 3 mai.", "le 3 mai", "2025-05-03"),
        ("Je pars dans deux jours.", "dans deux jours", "2026-03-13"),
        ("Llegué hace dos días.", "hace dos días", "2026-03-09"),
        ("Byłam tam w maju.", "w maju", "2025-05-01 to 2025-05-31"),
    ],
)
def test_a_remark_follows_its_tense(said, words, days):
    [dated] = relative_dates(said, WEDNESDAY.date())

    assert (dated.words, str(dated)) == (words, days)


@pytest.mark.parametrize(
    ("query", "is_only_dates"),
    [
        ("Was haben wir letzte Woche besprochen?", True),
        ("De quoi avons-nous parlé hier ?", True),
        ("¿Qué pasó ayer?", True),
        ("O czym rozmawialiśmy w marcu?", True),
        ("Was haben wir letzte Woche gegessen?", False),
        ("¿Qué pasó ayer con el pasaporte?", False),
    ],
)
def test_a_query_may_ask_for_whatever_happened(query, is_only_dates):
    assert Wording(query, usual_language="english", now=WEDNESDAY).is_only_dates == is_only_dates
