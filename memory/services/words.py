"""The word index, written with the memory so that its words find it at once."""

import json
from collections import Counter
from collections.abc import Sequence

from django.db import connection
from django.db.models import F, Max

from memory.models import Memory, Posting, Space
from memory.terms import speaker_terms, terms_of
from orgs.access import Access

_SMALLINT = 32_767

# COPY is not allowed under row-level security, and a model for each posting would cost more
# than the rest of the write.
_INSERT_POSTINGS = """
WITH memory AS (
    SELECT * FROM json_to_recordset(%(memories)s)
    AS memory (space uuid, id bigint, length smallint, terms json)
), postings AS (
    INSERT INTO memory_posting (org_id, space_id, memory_id, length, term, frequency)
    SELECT %(org)s, space, id, length, key, value::smallint FROM memory, json_each_text(terms)
)
UPDATE memory_space
SET memory_count = memory_count + added.memories, term_count = term_count + added.terms
FROM (SELECT space, count(*) AS memories, sum(length) AS terms FROM memory GROUP BY space) AS added
WHERE id = added.space
"""


def index_words(access: Access, memories: Sequence[Memory]) -> None:
    """Index memories that have no postings. The caller holds the locks on their spaces."""
    rows = json.dumps([_postings(memory, access.org.language) for memory in memories])
    with connection.cursor() as cursor:
        cursor.execute(_INSERT_POSTINGS, {"org": access.org.id, "memories": rows})


def unindex_words(memories: Sequence[Memory]) -> None:
    """Take memories out of the word index and its statistics. The caller holds the same locks."""
    postings = Posting.objects.filter(memory__in=memories)
    lengths = dict(postings.values_list("memory").annotate(Max("length")))
    postings.delete()
    counts, terms = Counter(memory.space_id for memory in memories), Counter[object]()
    for memory in memories:
        terms[memory.space_id] += lengths.get(memory.id, 0)
    for space_id, count in counts.items():
        Space.objects.filter(id=space_id).update(
            memory_count=F("memory_count") - count, term_count=F("term_count") - terms[space_id]
        )


def _postings(memory: Memory, language: str) -> dict[str, object]:
    terms = terms_of(memory.content, language)
    # Who said it and what it is about find it too, whether or not its text names them.
    labels = [
        term for label in (memory.speaker, *memory.entities) for term in terms_of(label, language)
    ]
    counts = dict.fromkeys([*labels, *speaker_terms(memory.speaker)], 1) | Counter(terms)
    return {
        "space": str(memory.space_id),
        "id": memory.id,
        "length": min(len(terms), _SMALLINT),
        "terms": {term: min(count, _SMALLINT) for term, count in counts.items()},
    }
