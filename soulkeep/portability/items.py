"""What a soul brought with it, as items that can each be erased, and those items as a whole."""

from collections.abc import Iterable, Iterator
from typing import Any

from memory.models import Item
from soulkeep.lib.documents import strings_in
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats import soul
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.formats.shapes import FileShape

Kind = Item.Kind
# Where each kind lies in `soul.Brought`.
PLACES = {
    Kind.ENTITY: ("graph", "entities"),
    Kind.EDGE: ("graph", "edges"),
    Kind.SELF_IMAGE: ("self_model", "self_images"),
    Kind.NOTE: ("self_model", "relationship_notes"),
    Kind.KEYWORDS: ("self_model", "domain_keywords"),
    Kind.SKILL: ("skills",),
    Kind.EVALUATION: ("evaluations",),
    Kind.EVENT: ("events",),
    Kind.ARCHIVE: ("archives",),
}
# Their values are nobody's words, but would match many.
_WORDLESS = {"valid_from", "valid_to", "last_used", "timestamp", "started_at", "last_updated"}
_WORDLESS |= {"start_time", "end_time", "ts", "criterion_results", "relation", "path"}


def item(kind: Item.Kind, key: str, body: Any) -> Item:
    spoken = (
        {k: v for k, v in body.items() if k not in _WORDLESS} if isinstance(body, dict) else body
    )
    is_keyed = kind not in {Kind.FIELD, Kind.JOURNAL}
    words = [key] * is_keyed + list(strings_in(spoken)) * (kind != Kind.ENTITY)
    return Item(kind=kind, key=key, content=encoded(body), words=_storable("\n".join(words)))


def file_item(name: str, content: bytes, words: str = "") -> Item:
    text = content.decode(errors="ignore")
    return Item(
        kind=Kind.FILE, key=name, content=content, words=_storable(f"{name}\n{words or text}")
    )


def items_of(brought: soul.Brought) -> Iterator[Item]:
    tree = brought.model_dump()
    for kind, path in PLACES.items():
        found = _at(tree, path)
        pairs = found.items() if isinstance(found, dict) else (("", body) for body in found)
        yield from (item(kind, key, body) for key, body in pairs)
    for part in ("graph", "self_model"):
        yield from unknown_fields(soul.BROUGHT, getattr(brought, part), part)


def unknown_fields(member: str, part: FileShape, *parents: str) -> Iterator[Item]:
    for key, value in (part.model_extra or {}).items():
        yield item(Kind.FIELD, member, {"path": [*parents, key], "theirs": value})


def brought_in(items: Iterable[Item]) -> Json:
    tree = soul.Brought().model_dump()
    for each in items:
        found = _at(tree, PLACES[Kind(each.kind)])
        if isinstance(found, dict):
            found[each.key] = each.body
        else:
            found.append(each.body)
    return tree


def _at(tree: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        tree = tree[key]
    return tree


def _storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="ignore").decode()
