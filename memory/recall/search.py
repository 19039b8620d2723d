"""Recall: candidates by words, meaning and date, inside the visible spaces; then one ranking."""

import math
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from memory import rescoring
from memory.embedders import EmbedderUnavailable, current_embedder
from memory.passages import passages_of
from memory.read_log import note_read
from memory.recall import ranking
from memory.recall.index import Index, Probe, halfvec_of, signs_of
from memory.recall.question import Question, Wording
from memory.recall.ranking import Evidence, Ranked, WordMatch
from memory.schemas import MOST_RECALLED, Explanation, RecalledMemory, RecallQuery
from memory.selectors.spaces import View, as_it_was, filters_of, find_in, open_view, served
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


def recall(
    access: Access, reference: str, query: RecallQuery, *, is_trial: bool = False
) -> list[RecalledMemory]:
    """The best memories for a query, on the record."""
    with org_transaction(access.org.id):
        view = open_view(access, reference, query.user_id, query.audience, company=query.company)
        ranked = _ranked(view, query)
    found = _chosen(query, ranked)
    # Trying a query out, or looking into the past, is no use of a memory now.
    note_read(view.access, found, is_use=not (is_trial or query.as_of))
    return found


def search_in(view: View, query: RecallQuery) -> list[RecalledMemory]:
    """The same, for a caller that has a view, and that logs whatever it passes on."""
    with org_transaction(view.access.org.id):
        ranked = _ranked(view, query)
    return _chosen(query, ranked)


def _ranked(view: View, query: RecallQuery) -> list[RecalledMemory]:
    """In a number of statements that no amount of data changes."""
    if not view.spaces:
        return []
    wanted = max(query.limit, rescoring.SHORTLIST) if settings.RESCORER else query.limit
    if query.max_tokens:  # Some will be passed over as too long.
        wanted = MOST_RECALLED
    view = as_it_was(view, query)
    return _fetch(view, query, ranking.rank(gather_evidence(view, query, wanted))[:wanted])


def _chosen(query: RecallQuery, ranked: list[RecalledMemory]) -> list[RecalledMemory]:
    """Outside the transaction, since a rescorer may be slow."""
    if settings.RESCORER:
        ranked = rescoring.rescored(query.query, ranked)
    limit = MOST_RECALLED if query.has_only_a_budget else query.limit
    return _within(query.max_tokens, ranked)[:limit]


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
        return Probe(halfvec_of(vector), signs_of(vector), embedder.name, embedder.chance)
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
    if answers := [item.answer for item in best if item.answer]:
        ids = [*answers, *(item.id for item in best)]
        chosen = view.searchable & Q(id__in=ids) & (chosen | Q(exchange__isnull=False))
    found = {memory.id: memory for memory in find_in(view.spaces, chosen)}
    for answer in found.values():
        if episode := found.get(answer.exchange_id or 0):
            episode.answer = {name: getattr(answer, name) for name in answer.ANSWER_FIELDS}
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
