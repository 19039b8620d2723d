"""Recall: candidates by words, meaning and date, inside the visible spaces; then one ranking."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from memory import rescoring
from memory.embedders import EmbedderUnavailable, current_embedder
from memory.passages import passages_of
from memory.recall import ranking
from memory.recall.index import Index, Probe
from memory.recall.question import Question, Wording
from memory.recall.ranking import Evidence, Ranked, WordMatch
from memory.schemas import MOST_RECALLED, Explanation, RecalledMemory, RecallQuery
from memory.selectors.memories import as_it_was, filters_of, find_in, served
from memory.selectors.spaces import View, open_view
from memory.vectors import signs_of, text_of
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.schemas import in_zone

# From each search, unless the limit is higher.
CANDIDATES = 30
# The best of them, whose neighbouring turns become candidates too.
SEEDS = 12
BYTES_IN_A_TOKEN = 4

# The query is embedded while the database searches its words.
_EMBEDDING = ThreadPoolExecutor(settings.WEB_THREADS, "embedding")


def search(access: Access, reference: str, query: RecallQuery) -> list[RecalledMemory]:
    """The best memories for a query, in a number of statements that no amount of data changes."""
    return search_in(
        access, partial(open_view, access, reference, query.user_id, query.audience), query
    )


def search_in(
    access: Access, opener: Callable[[], View], query: RecallQuery
) -> list[RecalledMemory]:
    """The view is opened in the search's own transaction, which ends before any rescoring."""
    limit = MOST_RECALLED if query.has_only_a_budget else query.limit
    wanted = max(limit, rescoring.SHORTLIST) if settings.RESCORER else limit
    if query.max_tokens:  # Some will be passed over as too long.
        wanted = MOST_RECALLED
    with org_transaction(access.org.id):
        view = as_it_was(opener(), query)
        if not view.spaces:
            return []
        best = ranking.rank(gather_evidence(view, query, wanted))[:wanted]
        found = _fetch(view, query, best)
    return _within(query.max_tokens, rescoring.rescored(query.query, found))[:limit]


def gather_evidence(view: View, query: RecallQuery, wanted: int) -> Evidence:
    org, count = view.access.org, max(wanted, CANDIDATES)
    now = (in_zone(query.as_of, org.zone) if query.as_of else timezone.now()).astimezone(org.zone)
    index, filters = Index(view), filters_of(view, query)
    wording = Wording(query.query, language=org.language, now=now)
    holders = index.holders(wording.terms, set().union(*wording.possible_speakers.values()))
    question = Question.weigh(wording, holders, index.servable_size)

    embedding = _EMBEDDING.submit(_probe, question)
    sieve, words = index.sieve(filters), index.by_words(question)
    ids = set(words.best(sieve, count))
    probe = embedding.result()
    meaning = index.by_meaning(probe, sieve, count)
    floor = max(min(meaning.values()), 0) if len(meaning) == count else 0.0
    ids |= meaning.keys()
    seeds = _strongest(ids, words.of(ids), meaning, floor)

    if question.periods:
        # What happened then may match too weakly to be among the best of all time.
        then = index.sieve(filters & _during(question))
        dated_meaning = index.by_meaning(probe, then, count)
        dated_ids = {*words.best(then, count), *dated_meaning, *then.listed[:wanted].tolist()}
        ids |= dated_ids
        seeds = list({*seeds, *_strongest(dated_ids, words.of(ids), dated_meaning, floor)})

    candidates = index.describe(ids, seeds, probe, sieve)
    matches = words.of([candidate.id for candidate in candidates])
    return Evidence(question, candidates, matches, floor, index.servable_size, now.timestamp())


def _probe(question: Question) -> Probe | None:
    embedder = current_embedder()
    if not question.gist or not embedder.understands(question.gist):
        return None
    try:
        vector = embedder.embed_query(passages_of(question.gist)[0])
        return Probe(text_of(vector), signs_of(vector), embedder.name, embedder.chance)
    except EmbedderUnavailable:
        return None


def _strongest(
    ids: set[int], words: dict[int, WordMatch], meaning: dict[int, float], floor: float
) -> list[int]:
    best_bm25 = max((match.bm25 for match in words.values()), default=0) or 1

    def strength(memory_id: int) -> tuple[float, int]:
        share = words.get(memory_id, ranking.NO_WORDS).bm25 / best_bm25
        return ranking.strength(share, meaning.get(memory_id, floor), floor), memory_id

    return sorted(ids, key=strength, reverse=True)[:SEEDS]


def _during(question: Question) -> Q:
    during = Q()
    for start, end in question.periods:
        during |= Q(occurred_at__gte=start, occurred_at__lt=end)
    return during


def _fetch(view: View, query: RecallQuery, best: list[Ranked]) -> list[RecalledMemory]:
    # Through the same selector as a list: the indexes only ever propose.
    chosen = served(view, query) & Q(id__in=[item.id for item in best])
    found = {memory.id: memory for memory in find_in(view.spaces, chosen)}
    return [
        RecalledMemory.of_memory(
            found[item.id], score=item.score, explain=_explain(item) if query.explain else None
        )
        for item in best
        if item.id in found
    ]


def _explain(item: Ranked) -> Explanation:
    return Explanation(shares=item.shares(), multipliers=item.multipliers._asdict())


def _within(max_tokens: int | None, memories: list[RecalledMemory]) -> list[RecalledMemory]:
    """The best that fit. One that is too long is passed over, never cut."""
    if max_tokens is None:
        return memories
    kept = []
    for memory in memories:
        cost = math.ceil(len(memory.content.encode()) / BYTES_IN_A_TOKEN)
        if cost <= max_tokens:
            kept.append(memory)
            max_tokens -= cost
    return kept
