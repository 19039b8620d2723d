"""Finding exactly what a request to forget means. Words match as words, never by similarity."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.facts.statements import Details
from memory.governing_schemas import Forgetting
from memory.models import BUILT_IN_LAYERS, DEFAULT_DOMAIN, Memory, Space
from memory.packing import LANGUAGES, digest_of, language_in
from memory.selectors.memories import inspect_memory
from memory.selectors.narrowing import narrowed_by
from memory.selectors.oversight import on_hold
from memory.selectors.spaces import View
from memory.wording import Phrase, Words, WordsAndNames
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Forbidden, Invalid
from soulkeep.lib.schemas import in_zone

_OF_A_DOCUMENT = ("document__file_name", "document__external_id", "document__url")
_LABELS = ("conversation", "domain", "layer", "emotion")
# At any depth of quoting. Half of a surrogate pair is no text, and is left as it is.
_ESCAPE = re.compile(r"(?<!\\)\\++(?:[bfnrt]|u((?![dD][89a-fA-F])[0-9a-fA-F]{4}))")


def words_of(view: View, asked: Forgetting) -> Words | None:
    if asked.query is None and asked.entity is None:
        return None
    language = view.access.org.language
    words = (
        WordsAndNames(asked.query, language)
        if asked.query
        else Phrase(asked.entity or "", language)
    )
    if not words.terms:
        raise Invalid.field("query" if asked.query else "entity", "Has no word to look for.")
    return words


def erasable_spaces(view: View) -> list[Space]:
    return [space for space in view.spaces if view.writes(space)]


def chosen_by(view: View, asked: Forgetting, words: Words | None) -> Iterator[int]:
    """With a person named, a sweep takes only what is theirs or about them."""
    if asked.id:
        memory = inspect_memory(view, asked.id)
        if not view.writes(memory.space):
            raise Forbidden(
                "Forgetting this needs a write grant that covers its scopes or company."
            )
        yield memory.id
        return
    spaces, memories = erasable_spaces(view), _erasable(view, asked)
    if words:
        found = set(holding(words, [space.id for space in spaces], memories))
        yield from found | set(_holding_in_labels(words, memories))
    elif asked.before:
        earlier = memories.filter(occurred_at__lt=in_zone(asked.before, view.access.org.zone))
        yield from earlier.values_list("id", flat=True).iterator()
    elif asked.is_narrowed:
        yield from memories.values_list("id", flat=True).iterator()


def withheld_replies(view: View, asked: Forgetting) -> QuerySet[Memory]:
    """Those that the caller may not read, to exchanges that they may erase."""
    replies = Memory.objects.filter(space__in=erasable_spaces(view), exchange__isnull=False)
    return replies.filter(exchange__in=_erasable(view, asked)).exclude(view.stored)


def withheld_with(view: View, asked: Forgetting, words: Words) -> Iterator[int]:
    """Less any under a legal hold, since to refuse would tell that it has the words."""
    spaces = [space.id for space in erasable_spaces(view)]
    return holding(words, spaces, withheld_replies(view, asked).exclude(on_hold()))


def _erasable(view: View, asked: Forgetting) -> QuerySet[Memory]:
    passing = narrowed_by(asked, view.access.org.zone, erasable_spaces(view))
    memories = Memory.objects.filter(view.stored, passing, space__in=erasable_spaces(view))
    if not asked.user_id:
        return memories
    person = view.access.person
    return (
        memories.filter(Q(space__owner=person) | Q(subject=person)) if person else memories.none()
    )


def holding(words: Words, spaces: list[UUID], memories: QuerySet[Memory]) -> Iterator[int]:
    """Their terms narrow `memories`, and their text decides, in the org's language or its own."""
    worded = {language: words.in_language(language) for language in LANGUAGES.values()}
    wanted = {name: [_digests(words), _digests(each)] for name, each in worded.items()}

    def may_hold(packed: bytes | memoryview | None) -> bool:
        """A digest may also be found astride two others. The text decides in the end."""
        if not packed:
            return True
        return any(all(d in packed for d in each) for each in wanted[language_in(packed)])

    indexed = Memory.objects.filter(space__in=spaces).values_list("id", "terms").iterator()
    ids = sorted(memory_id for memory_id, packed in indexed if may_hold(packed))
    for chunk in chunks(ids):
        rows = memories.filter(id__in=chunk).order_by("id")
        for memory_id, packed, *texts, entities in rows.values_list(
            "id", "terms", "content", "speaker", "entities"
        ):
            text = "\n".join([*texts, *entities])
            if words(text) or (packed and worded[language_in(packed)](text)):
                yield memory_id


def _digests(words: Words) -> list[bytes]:
    return [digest_of(term).to_bytes(4, "little") for term in words.terms if words.is_indexed]


def _holding_in_labels(words: Words, memories: QuerySet[Memory]) -> Iterator[int]:
    """In what the index leaves out. Only where that has one of the words is the text read too."""
    labelled = memories.exclude(
        metadata={}, conversation="", emotion="", domain=DEFAULT_DOMAIN, layer__in=BUILT_IN_LAYERS
    )
    rows = labelled.values(
        "id", "metadata", "sources", "valence", "document", *_OF_A_DOCUMENT, *_LABELS
    )
    touched = {row["id"]: text for row in rows.iterator() if words.touches(text := _labels_of(row))}
    for chunk in chunks(touched):
        texts = memories.filter(id__in=chunk).values_list("id", "content", "speaker", "entities")
        for memory_id, content, speaker, entities in texts:
            if words("\n".join([content, speaker, *entities, touched[memory_id]])):
                yield memory_id


def _labels_of(row: Mapping[str, Any]) -> str:
    """Less what we wrote ourselves, or forgetting "date" would take every exchange."""
    labels = {name: row[name] for name in _LABELS}
    # A client can put any word under `attribute`, but not on a memory with sources.
    free = {"quotation", "about"} if row["sources"] else {"quotation", "about", "attribute"}
    details = Details.of(row["metadata"]).metadata
    given = {k: v for k, v in row["metadata"].items() if not (k in details or _is_dating(k, v))}
    texts = [details[key] for key in free & details.keys()]
    stored = [given.pop("channel", None), given.pop("field", None), given, texts]
    if row["document"]:
        del labels["domain"]
        stored = [row[name] for name in _OF_A_DOCUMENT]  # Its title and headings are indexed.
    elif row["valence"] is not None:  # The feeling was inferred.
        del labels["emotion"]
    chosen = [text for text in labels.values() if text not in {DEFAULT_DOMAIN, *BUILT_IN_LAYERS}]
    return "\n".join([*chosen, *_texts_in(stored)])


def _is_dating(key: str, value: object) -> bool:
    match key, value:
        case ("dates", [{"words": _, "first": _, "last": _}, *_]) | ("local_date", str()):
            return True
    return False


def _texts_in(value: object) -> Iterator[str]:
    """Keys and numbers too: either can be a name or an account."""
    if isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(part)
    elif value is not None and not isinstance(value, bool):
        yield (text := str(value))
        if (unescaped := _ESCAPE.sub(_meaning_of, text)) != text:  # It may itself be JSON.
            yield unescaped


def _meaning_of(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else "\n"
