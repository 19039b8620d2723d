"""Each space's index, kept in the process; and the part of several that one recall may use.

An index holds only what never changes about a memory, and no text. Each recall fetches what has
been added, and asks the database what it may be served, in one round trip. A deletion starts a
new generation of the space, whose index is then read afresh.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from django.conf import settings
from django.db.models import Q
from numpy.typing import NDArray
from pgvector import HalfVector

from memory.embedders import Vector
from memory.masking import Mask
from memory.models import UNUSUAL, Memory, Space
from memory.packing import HEADER, LANGUAGES, Digests, Trait, pack
from memory.selectors.spaces import View
from soulkeep.lib.caches import DroppableCache
from soulkeep.lib.postgresql.pipeline import Statement
from soulkeep.lib.prepared import Prepared, fetch_all

# Room for about 80,000 memories in small spaces, or 200,000 in large ones.
MOST_BYTES = 48 * 1024**2
# A space with more passages than this is large too, however few its memories.
MOST_EXACT = 8000
# In a large space, this many are chosen by their vectors' signs and then compared exactly.
SHORTLIST = 300
# The best of a long text's passages is closer by luck: by this much, for each e-fold of them.
LUCK = 0.02
SAMPLED = 8

Places = NDArray[np.intp]
Floats = NDArray[np.float32]

COLUMNS = np.dtype([("id", "i8"), ("at", "f8"), ("thread", "i8"), *HEADER.descr])
_SENT = np.dtype([("id", ">i8"), ("at", ">f8"), ("thread", ">i8"), ("size", ">i4")])
_OWNERS = np.dtype([("id", ">i8"), ("is_masked", "?")])

# Writers hold a space's lock, so its ids rise in the order of commit; and so do vectors' batches.
# What a transaction reads after it has written, or in a snapshot, is for itself alone.
_NEWS = """
SELECT generation, memory_count, memories.*, vectors.*, is_exact,
    pg_current_xact_id_if_assigned() IS NULL
        AND current_setting('transaction_isolation') = 'read committed'
FROM unnest(%s::uuid[], %s::bigint[], %s::bigint[], %s::int[]) WITH ORDINALITY
    AS known (space, last_id, last_batch, room, place)
LEFT JOIN LATERAL (
    SELECT generation, memory_count FROM memory_space WHERE id = space OFFSET 0
) AS counts ON true, LATERAL (
    SELECT string_agg(
        int8send(id) || float8send(date_part('epoch', occurred_at))
            || int8send(hashtextextended(conversation, 0) * (conversation <> '')::int)
            || int4send(coalesce(16 + octet_length(terms), 0)),
        ''
    ), string_agg(uuid_send(public_id) || terms, '')
    FROM (
        SELECT id, public_id, occurred_at, conversation, terms FROM memory_memory
        WHERE space_id = space AND id > last_id ORDER BY id
    ) AS added
) AS memories, LATERAL (
    SELECT count(*) < room AS is_exact FROM (
        SELECT FROM memory_embedding WHERE space_id = space AND batch > last_batch LIMIT room
    ) AS added
) AS fitting, LATERAL (
    SELECT max(batch), string_agg(int8send(memory_id) || boolsend(is_masked), ''), string_agg(CASE
        WHEN is_exact THEN halfvec_send(vector) ELSE bit_send(binary_quantize(vector))
    END, '')
    FROM memory_embedding WHERE space_id = space AND batch > last_batch AND model = %s
) AS vectors
ORDER BY place
"""
_COSINES = """
SELECT wanted, (
    SELECT -min(vector <#> CASE WHEN is_masked THEN %s::halfvec ELSE %s::halfvec END)
    FROM memory_embedding WHERE memory_id = wanted AND model = %s AND vector_dims(vector) = %s
) FROM unnest(%s::bigint[]) AS wanted
"""
_TERMS = Memory._meta.get_field("terms")
_UNUSUAL = Prepared(Memory.objects.filter(UNUSUAL))


class Passages(NamedTuple):
    """A row for each passage's vector."""

    # Its memory's place in the index.
    owners: Places
    # One bit for each dimension, in whole 64-bit words.
    signs: NDArray[np.uint64]
    # A byte for each dimension, and what to multiply it by. A large space has none of these.
    values: NDArray[np.int8]
    scales: Floats
    # Whole vectors are unmasked as they are read. Signs alone cannot be.
    is_masked: NDArray[np.bool_]

    @classmethod
    def read(
        cls, space: Space, owners: Places, is_masked: NDArray[np.bool_], sent: bytes, is_exact: bool
    ) -> Self:
        """Each of pgvector's values starts with four bytes that give its size."""
        rows = np.frombuffer(sent, np.uint8).reshape(len(owners), -1)[:, 4:]
        if not is_exact:
            no_values = rows[:, :0].astype(np.int8)
            return cls(owners, _in_words(rows), no_values, np.ones(len(rows), "f4"), is_masked)
        vectors = np.ascontiguousarray(rows).view(">f2").astype(np.float32)
        vectors[is_masked] = Mask.of(space, vectors.shape[1]).off(vectors[is_masked])
        scales = np.abs(vectors).max(axis=1) / 127
        values = np.rint(vectors / scales[:, None]).astype(np.int8)
        signs = _in_words(np.packbits(vectors > 0, axis=1))
        return cls(owners, signs, values, scales, np.zeros_like(is_masked))

    def then(self, newer: "Passages") -> "Passages":
        """A memory that was embedded again has only its newer vectors."""
        replaced = np.isin(self.owners, newer.owners)
        older: Any = self._replace(values=self.values[:, : newer.values.shape[1]])
        older = [part[~replaced] for part in older] if replaced.any() else older
        return Passages._make(np.concatenate([older[n], newer[n]]) for n in range(len(newer)))

    def cosines(self, space: Space, vector: Vector) -> Floats:
        if self.values.size:
            return self.values.astype(np.float32) @ vector * self.scales
        both = np.stack([vector, Mask.of(space, len(vector)).on(vector)])
        signs = _in_words(np.packbits(both > 0, axis=1))
        wanted = signs[1:] if self.is_masked.all() else signs[self.is_masked.astype(np.intp)]
        return likeness(self.signs, wanted, len(vector))


class Index(NamedTuple):
    generation: int
    is_small: bool
    # The space's own count, when this was last brought up to date.
    counted: int = 0
    last_batch: int = 0
    # In order of id; and their places in order of conversation and time.
    columns: NDArray[np.void] = np.empty(0, COLUMNS)
    turns: Places = np.empty(0, np.intp)
    # Every memory's terms, end to end; and where each memory's end.
    terms: Digests = np.empty(0, np.uint32)
    ends: Places = np.empty(0, np.intp)
    passages: Passages | None = None
    dimensions: int = 0

    @property
    def room(self) -> int:
        """For how many more passages' whole vectors."""
        if not self.is_small or (self.passages and not self.passages.values.size):
            return 0
        return MOST_EXACT - len(self.passages.owners if self.passages else ())

    @property
    def size(self) -> int:
        arrays = (self.columns, self.turns, self.terms, self.ends, *(self.passages or ()))
        return sum(array.nbytes for array in arrays)

    def with_memories(self, sent: NDArray[np.void], packed: bytes) -> Self:
        words, sizes = np.frombuffer(packed, "<u4"), sent["size"].astype(np.intp) // 4
        in_header = (np.cumsum(sizes) - sizes)[:, None] + np.arange(HEADER.itemsize // 4)
        headers, added = words[in_header].view(HEADER).ravel(), np.empty(len(sent), COLUMNS)
        for source, names in [(sent, ("id", "at", "thread")), (headers, HEADER.names or ())]:
            for name in names:
                added[name] = source[name]
        columns = np.concatenate([self.columns, added])
        ends = len(self.terms) + np.cumsum(sizes - in_header.shape[1])
        return self._replace(
            columns=columns,
            turns=np.lexsort((columns["at"], columns["thread"])),
            terms=np.concatenate([self.terms, np.delete(words, in_header)]),
            ends=np.concatenate([self.ends, ends]),
        )

    def with_vectors(self, space: Space, owners: bytes, sent: bytes, *, is_exact: bool) -> Self:
        """Those of another size replace all that came before, which their writer has deleted."""
        listed = np.frombuffer(owners, _OWNERS)
        places = np.searchsorted(self.columns["id"], listed["id"])
        added = Passages.read(space, places, listed["is_masked"].copy(), sent, is_exact)
        dimensions = int.from_bytes(sent[:2] if is_exact else sent[:4])
        if self.passages and dimensions == self.dimensions:
            added = self.passages.then(added)
        return self._replace(passages=added, dimensions=dimensions)

    def holders(self, wanted: Digests) -> tuple[Places, Places]:
        """For each time that one of these sorted terms occurs: where, and which it is."""
        sieve = np.zeros(1 << 16, np.bool_)
        sieve[wanted & 0xFFFF] = True
        maybe = np.flatnonzero(sieve.take(self.terms.view("<u2")[::2]))
        which = np.searchsorted(wanted, self.terms[maybe]) % len(wanted)
        is_so = wanted[which] == self.terms[maybe]
        return np.searchsorted(self.ends, maybe[is_so], "right"), which[is_so]


INDEXES = DroppableCache[Index]("soulkeep:indexes", MOST_BYTES)


class Corpus:
    """The memories that a recall chooses from, with each conversation's turns side by side.

    What is withheld is no part of it, and so cannot sway a score.
    """

    def __init__(
        self, spaces: Sequence[Space], indexes: Sequence[Index], is_chosen: Callable[[Any], Any]
    ) -> None:
        self._spaces = spaces
        self._indexes, self._places, chosen = indexes, list[Places](), list[NDArray[np.void]]()
        for number, index in enumerate(indexes):
            turns = index.turns[is_chosen(index.columns["id"])[index.turns]]
            places = np.full(len(index.columns), -1)
            places[turns] = sum(map(len, chosen)) + np.arange(len(turns))
            self._places.append(places)
            chosen.append(index.columns.take(turns))
            chosen[-1]["thread"] *= 2 * number + 1  # Two spaces may use one name.
        self._ends = np.cumsum(list(map(len, chosen)))
        self.columns: NDArray[np.void] = chosen[0] if len(chosen) == 1 else np.concatenate(chosen)
        names = self.columns["thread"]
        self.is_turn: NDArray[np.bool_] = names != 0
        self.is_passage: NDArray[np.bool_] = self.columns["traits"] & Trait.IS_PASSAGE != 0
        self.is_small = all(index.is_small for index in indexes)
        is_first = ~self.is_turn
        is_first[1:] |= names[1:] != names[:-1]
        is_first[:1] = True
        # A memory that stands alone has one to itself.
        self.threads: Places = np.cumsum(is_first) - 1

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def languages(self) -> list[str]:
        numbers = self.columns["language"]
        return [LANGUAGES[n] for n in {int(numbers[0]), *numbers[numbers != numbers[0]].tolist()}]

    def holders(self, wanted: Digests) -> tuple[Places, Places]:
        places, terms = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for index, own in zip(self._indexes, self._places, strict=True) if len(wanted) else ():
            holders, which = index.holders(wanted)
            places.append(own[holders])
            terms.append(which)
        found = np.concatenate(places)
        return found[found >= 0], np.concatenate(terms)[found >= 0]

    def cosines(self, vector: Vector, model: str, favoured: Callable[[], Places]) -> Floats:
        """Of each one's nearest passage, or NaN. In a large space, only the best are exact."""
        cosines, luck = np.full(len(self) + 1, np.nan, np.float32), np.zeros(len(self) + 1, "f4")
        is_rough = np.zeros(len(self) + 1, np.bool_)
        for space, index, own in zip(self._spaces, self._indexes, self._places, strict=True):
            if (passages := index.passages) and index.dimensions == len(vector):
                # Those that are not chosen fall on the spare place at the end.
                owners, found = own[passages.owners], passages.cosines(space, vector)
                cosines[owners], counts = found, np.bincount(passages.owners)[passages.owners]
                if len(parts := (counts > 1).nonzero()[0]):
                    luck[owners[parts]] = LUCK * np.log(counts[parts])
                    np.fmax.at(cosines, owners[parts], found[parts])
                is_rough[owners] = not passages.values.size
        if len(rough := np.flatnonzero(is_rough[:-1])):
            cosines[rough] = self._sharpened(
                cosines, rough, (best := favoured())[is_rough[best]], vector, model
            )
        return (cosines - luck)[:-1]

    def signs(self, places: Places) -> NDArray[np.uint64] | None:
        """Of one passage each. One with no vector has none set."""
        found, sizes = None, [index.dimensions for index in self._indexes]
        for index, own in zip(self._indexes, self._places, strict=True):
            if (passages := index.passages) and index.dimensions == max(sizes):
                rows = np.full(len(self) + 1, -1)
                rows[own[passages.owners]] = np.arange(len(passages.owners))
                signs = passages.signs[rows[places]] * (rows[places] >= 0)[:, None]
                found = signs if found is None else found | signs
        return found

    def _sharpened(
        self, cosines: Floats, rough: Places, favoured: Places, vector: Vector, model: str
    ) -> Floats:
        """A guess must not outdo what was measured, so none is above the shortlist's median."""
        shortlist = np.union1d(rough[highest(cosines[rough], SHORTLIST)], favoured)
        ids = self.columns["id"][shortlist]
        sources = np.searchsorted(self._ends, shortlist, "right")
        by_space = {self._spaces[n]: ids[sources == n].tolist() for n in set(sources.tolist())}
        found = exact_cosines(vector, model, by_space)
        exact = np.array([found[memory_id] for memory_id in ids.tolist()], np.float32)
        sharpened: Floats = np.minimum(cosines, np.median(exact))
        sharpened[shortlist] = exact
        return sharpened[rough]


def open_corpus(view: View, filters: Q, model: str) -> Corpus:
    """What may be served and passes `filters`."""
    with ExitStack() as filling:
        known, fills = [], []
        for space in (spaces := sorted(view.spaces, key=lambda space: space.id)):
            slot, fill = INDEXES.slot(space.org_id, space.soul_id, space.id, model)
            if slot.value is None and not _is_small(space):
                filling.enter_context(slot.filling)
            known.append(_still_true(slot.value, space))
            fills.append(fill)
        asked = _asking_for_news(spaces, known, model)
        news, [(listed,)] = fetch_all(asked, _listing(view, filters))
        renewed = [_renewed(view, model, *each) for each in zip(spaces, known, news, strict=True)]
        indexes = [index for index, _ in renewed]
        if any(is_news for _, is_news in renewed):
            # However large a view is, its indexes must not push each other out.
            share = min(MOST_BYTES / 2 / (sum(index.size for index in indexes) or 1), 1)
            for fill, (index, is_news) in zip(fills, renewed, strict=True):
                if is_news:
                    fill(index, int(index.size * share))
    ids = np.frombuffer(listed or b"", ">i8").astype(np.int64)
    return Corpus(spaces, indexes, lambda among: is_among(ids, among) == bool(filters))


def exact_cosines(
    vector: Vector, model: str, memory_ids: Mapping[Space, Sequence[int]]
) -> dict[int, float]:
    """Of each one's nearest passage, in one round trip. With no vector, 0."""
    plain, statements = HalfVector(vector).to_text(), []
    for space, ids in memory_ids.items():
        masked = HalfVector(Mask.of(space, len(vector)).on(vector)).to_text()
        statements.append(
            Statement(_COSINES, [masked, plain, model, len(vector), _array(ids)], True)
        )
    found = fetch_all(*statements) if statements else []
    return {memory_id: cosine or 0 for rows in found for memory_id, cosine in rows}


def is_among(ids: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.bool_]:
    """For each of `wanted`. As `np.isin`, which takes far longer to begin."""
    ordered = np.append(np.sort(ids), np.iinfo(np.int64).max)
    found: NDArray[np.bool_] = ordered[ordered.searchsorted(wanted)] == wanted
    return found


def highest(scores: NDArray[Any], count: int) -> Places:
    """Their places, in no order. Of equals, the later."""
    if len(scores) <= SAMPLED * count:
        return scores.argsort(kind="stable")[-count:]
    # A partition is slow where most are equal. At least `count` reach this, and few pass it.
    least = np.sort(scores[::SAMPLED])[-count]
    places = np.concatenate(
        [np.flatnonzero(scores == least)[-count:], np.flatnonzero(scores > least)]
    )
    best: Places = places[scores[places].argsort(kind="stable")[-count:]]
    return best


def likeness(signs: NDArray[np.uint64], others: NDArray[np.uint64], dimensions: int) -> Floats:
    """A cosine, guessed from how many signs differ. Close vectors differ in few."""
    differing = np.bitwise_count(signs ^ others).astype(np.float32) @ np.ones(signs.shape[-1], "f4")
    cosines: Floats = np.cos(differing * np.float32(np.pi / dimensions))
    return cosines


def _in_words(bits: NDArray[np.uint8]) -> NDArray[np.uint64]:
    words = np.zeros((len(bits), -(-bits.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return words


def _is_small(space: Space) -> bool:
    return bool(space.memory_count <= settings.EXACT_SEARCH_UP_TO)


def _still_true(index: Index | None, space: Space) -> Index:
    blank = Index(space.generation, _is_small(space))
    return index if index and index[:2] == blank[:2] else blank


def _asking_for_news(spaces: Sequence[Space], known: Sequence[Index], model: str) -> Statement:
    values = [
        [space.id for space in spaces],
        _array(index.columns["id"][-1] if len(index.columns) else 0 for index in known),
        _array(index.last_batch for index in known),
        _array(index.room for index in known),
    ]
    return Statement(_NEWS, [*values, model], is_read=True, is_binary=True)


def _array(numbers: Iterable[int]) -> str:
    """psycopg looks at each item of a list, and picks its type by the largest."""
    return "{" + ",".join(map(str, numbers)) + "}"


def _listing(view: View, filters: Q) -> Statement:
    """Those that pass the filters. With none, nearly all do, and it lists those that do not."""
    among = Q(space__in=[space.id for space in view.spaces])
    if filters:
        passing = Memory.objects.filter(among & view.searchable & filters).values("id")
        listing = Statement(*passing.query.sql_with_params())
    else:
        listing = _UNUSUAL.statement(among & ~view.searchable, "id")
    packed = f"SELECT string_agg(int8send(id), '') FROM ({listing.sql}) AS listed"
    return Statement(packed, listing.parameters, is_read=True, is_binary=True)


def _renewed(view: View, model: str, space: Space, index: Index, news: Any) -> tuple[Index, bool]:
    """And whether to keep it in place of the old."""
    generation, counted, sent, packed, batch, owners, vectors, is_exact, may_keep = news
    if generation is None:  # It has just been deleted.
        return Index(space.generation, is_small=True), False
    memories = np.frombuffer(sent or b"", _SENT)
    is_whole = (generation, counted) == (index.generation, index.counted + len(memories))
    if len(index.columns) and not is_whole:
        blank = Index(generation, index.is_small)
        [[news]] = fetch_all(_asking_for_news([space], [blank], model))
        return _renewed(view, model, space, blank, news)
    if len(memories):
        index = index.with_memories(*_with_all_terms(view, memories, packed or b""))
    if owners:
        index = index.with_vectors(space, owners, vectors, is_exact=is_exact)
    index = index._replace(
        generation=generation, counted=counted, last_batch=batch or index.last_batch
    )
    # An empty one too, or what it replaces would stay for as long as the space is in use.
    return index, bool(may_keep and (sent or owners or not len(index.columns)))


def _with_all_terms(view: View, sent: NDArray[np.void], stored: bytes) -> tuple[Any, bytes]:
    """Decrypted. After an upgrade, recall works out those that the job has yet to store."""
    ends = np.cumsum(sent["size"]).tolist()
    each = list(_TERMS.read_all(stored[start:end] for start, end in pairwise([0, *ends])))
    if not all(each):
        ids, language = sent["id"].tolist(), view.access.org.language
        wanted = [memory_id for memory_id, terms in zip(ids, each, strict=True) if not terms]
        lacking = Memory.objects.filter(space__in=view.spaces, id__in=wanted)
        made = {memory.id: pack(memory, language) for memory in lacking.iterator()}
        nothing = pack(Memory(), language)  # For one that has just been deleted.
        each = [terms or made.get(i, nothing) for i, terms in zip(ids, each, strict=True)]
    sent = sent.copy()
    sent["size"] = list(map(len, each))
    return sent, b"".join(each)
