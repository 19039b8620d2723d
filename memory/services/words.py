"""The word index, written with the memory so that its words find it at once."""

import json
from collections import Counter
from collections.abc import Sequence

from django.db import connection

from memory.models import Memory
from memory.terms import terms_of
from orgs.access import Access

_SMALLINT = 32_767

# COPY is not allowed under row-level security, and a model for each posting would cost more
# than the rest of the write.
_INSERT_POSTINGS = """
INSERT INTO memory_posting (org_id, space_id, memory_id, length, term, frequency)
SELECT %s, memory.space, memory.id, memory.length, term.key, term.value::smallint
FROM json_to_recordset(%s) AS memory (space uuid, id bigint, length smallint, terms json),
    json_each_text(memory.terms) AS term
"""


def index_words(access: Access, memories: Sequence[Memory]) -> None:
    """Index new memories. The caller holds the locks on their spaces."""
    rows = []
    for memory in memories:
        terms = terms_of(memory.content, access.org.language)
        length = min(len(terms), _SMALLINT)
        counts = {term: min(count, _SMALLINT) for term, count in Counter(terms).items()}
        rows.append(
            {"space": str(memory.space_id), "id": memory.id, "length": length, "terms": counts}
        )
        memory.space.memory_count += 1
        memory.space.term_count += length
    with connection.cursor() as cursor:
        cursor.execute(_INSERT_POSTINGS, [access.org.id, json.dumps(rows)])
    for space in {memory.space for memory in memories}:
        space.save(update_fields=["memory_count", "term_count"])
