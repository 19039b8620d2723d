"""Which stored document a sender means, by its id or else by its title."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q

from memory.models import Document, Space
from memory.schemas import NewDocument
from memory.selectors.documents import visible_documents, writable_document
from memory.terms import terms_of
from orgs.access import Access, in_org
from orgs.encryption.fields import digests_of
from orgs.scopes import Level, node_of
from orgs.selectors.scopes import access_scope
from soulkeep.lib.errors import Conflict
from souls.models import Soul

TITLE_TAKEN = "Another document in that scope has this title."
ID_TAKEN = "Another document in that scope has this id."
# Of all the words in two texts, the share that both have if one is an edition of the other.
ALIKE = 0.4


class Match(NamedTuple):
    scope: str
    # What the new edition replaces, wherever it is. The first keeps its `id`; the rest are copies.
    replaced: list[Document]
    # Of the same title elsewhere, but taken for other documents, or not the sender's to move.
    left: list[Document]


def key_of(title: str) -> str:
    return " ".join(title.casefold().split())


@in_org
def match_document(
    access: Access, soul: Soul, new: NewDocument, title: str, texts: Iterable[str]
) -> Match:
    """Only among those that the sender can see, so that no answer tells of any other."""
    shared = Space.objects.filter(soul=soul, owner=None, company=None)
    same = Q(title_digest__in=digests_of([key_of(title)], shared))
    if new.external_id:
        same = Q(external_id=new.external_id) | (same & Q(external_id=""))
    found = list(visible_documents(access, str(soul.id)).filter(same).order_by("-updated_at"))
    named = [d for d in found if new.external_id and d.external_id == new.external_id]
    if new.replaces:
        named = [writable_document(access, str(soul.id), new.replaces)]
    for document in named:
        access_scope(access, document.scope, need=Level.WRITE)
    titled = [document for document in found if document not in named]
    words = _words(access, texts)

    def is_alike(document: Document, others: set[str]) -> bool:
        own = _words(access, document.passages.values_list("content", flat=True))
        return len(own & others) > ALIKE * len(own | others)

    def is_writable(document: Document) -> bool:
        return access.reach.covers(document.scope, Level.WRITE)

    # With no scope given, a document stays where it is: falling back could make it public.
    homes = named or [d for d in titled if d.scope == soul.scope and not d.external_id]
    homes = homes or [d for d in titled if is_writable(d) and is_alike(d, words)]
    scope = new.scope or (homes[0].scope if homes else soul.scope)
    access_scope(access, scope, need=Level.WRITE)
    here = [d for d in titled if d.scope == scope and not d.external_id]
    if new.replaces:
        _require_no_rival(new, named[0], [d for d in titled if d.scope == scope])
        return Match(scope, named, [])
    replaced = sorted(named, key=lambda document: document.scope != scope) or here
    before = [_words(access, d.passages.values_list("content", flat=True)) for d in replaced]
    others = [document for document in titled if document not in replaced]
    # A title alone does not make two teams' files one. It does when a scope is being narrowed.
    replaced = replaced + [
        document
        for document in filter(is_writable, others)
        if (not replaced and not document.external_id and _is_within(scope, document.scope))
        or any(is_alike(document, each) for each in [words, *before])
    ]
    if replaced and not new.overwrite:
        raise _already_there(replaced[0], scope)
    return Match(scope, replaced, [d for d in others if d not in replaced and d.scope != scope])


def _require_no_rival(new: NewDocument, document: Document, rivals: list[Document]) -> None:
    if new.external_id and any(rival.external_id == new.external_id for rival in rivals):
        raise Conflict.field("external_id", ID_TAKEN)
    if not (new.external_id or document.external_id) and any(not r.external_id for r in rivals):
        raise Conflict.field("title", TITLE_TAKEN)


def _already_there(document: Document, scope: str) -> Conflict:
    where = "there" if document.scope == scope else f"in {document.scope}, and would be moved"
    return Conflict.field(
        "overwrite",
        f"“{document.title}” ({document.file_name or 'pasted text'}) is already {where}. Choose "
        "to replace it, or give this one another title.",
    )


def _is_within(scope: str, wider: str) -> bool:
    return f"{node_of(scope)}:".startswith(f"{node_of(wider)}:")


def _words(access: Access, texts: Iterable[str]) -> set[str]:
    return set(terms_of("\n".join(texts)[:50_000], access.org.language))
