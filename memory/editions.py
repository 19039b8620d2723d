"""A document as it was sent, read and screened, and ready to be stored."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import PurePath
from typing import Any, NamedTuple

from memory.embedders import Vector
from memory.media.documents import Scans, read_picture
from memory.media.types import is_picture, type_of
from memory.models import MediaDraft
from memory.reading.cutting import PASSAGE_BYTES
from memory.reading.files import read_file, read_text
from memory.reading.parts import Passage
from memory.schemas import NewDocument
from orgs.access import Access
from orgs.screening import Screen
from soulkeep.lib.errors import Invalid
from soulkeep.lib.uploads import Upload


class Draft(NamedTuple):
    """A passage, as its memory will have it."""

    content: str
    citation: dict[str, Any]


class Edition(NamedTuple):
    # Of its `Document`.
    fields: dict[str, Any]
    drafts: list[Draft]
    warnings: list[str]
    # If that is what was sent.
    picture: MediaDraft | None = None
    # By a draft's content, those that are known already.
    vectors: Mapping[str, Sequence[Vector]] = {}


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def require_content(new: NewDocument, upload: Upload | None) -> None:
    if (upload is None) == (not new.text):
        raise Invalid("Give either a file or pasted text.")
    if not (upload or new.title or new.replaces or new.external_id):
        raise Invalid.field("title", "Pasted text needs a title.")


def title_from(name: str) -> str:
    return NewDocument.of(title=PurePath(name).stem[:200].strip() or "Untitled").title or ""


def read_edition(access: Access, new: NewDocument, upload: Upload | None) -> Edition:
    """Call it with no transaction open, as a long file takes seconds to read."""
    text, file_name = new.text or "", PurePath(upload.name).name if upload else ""
    screen, picture = Screen.of(access.org), None
    if upload and is_picture(type_of(upload.content)):
        contents, picture = read_picture(access, upload.content, screen)
    else:
        contents = read_file(upload, Scans(access)) if upload else read_text(text)
    # With no id the title is how it is known again, and so must not change with its text.
    own_title = contents.about.title if new.external_id else ""
    title = new.title or own_title or title_from(file_name or new.external_id or "")
    url = new.url or contents.about.url
    fields = screen.value({"title": title, "file_name": file_name}, "title") | {
        "url": url if screen.value(url, "url") == url else "",
        "pages": contents.pages,
        "digest": digest_of(upload.content if upload else text.encode()),
    }
    # A short note stays as it was typed. Its title is still indexed and cited.
    is_note = not (upload or contents.about.title or len(text) > PASSAGE_BYTES)
    titles = [] if is_note else [title, contents.about.title]
    drafts = [_draft(screen, passage, titles, fields) for passage in contents.passages]
    return Edition(fields, drafts, screen.value(contents.warnings, "text"), picture)


def _draft(screen: Screen, passage: Passage, titles: list[str], fields: dict[str, Any]) -> Draft:
    page, slide, sheet = passage.place
    # Under its heading, "Never above 15%" is about discounts.
    path = {name.casefold(): name for name in [*titles, sheet, *passage.headings] if name}
    content = "\n".join(filter(None, [" > ".join(path.values()), passage.text]))
    where = f"page {page}" if page else f"slide {slide}" if slide else "text"
    content = screen.value(content, where)
    named = screen.value({"heading": " > ".join(passage.headings) or None, "sheet": sheet}, where)
    optional = {"slide": slide, "sheet": named["sheet"], "url": fields["url"]}
    citation = {"title": fields["title"], "page": page, "heading": named["heading"]}
    return Draft(content, citation | {name: value for name, value in optional.items() if value})
