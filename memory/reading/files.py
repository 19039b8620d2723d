"""Telling what a file is, by its bytes before its name, and having it read."""

import re
import time
from base64 import b64decode
from pathlib import PurePath
from zipfile import ZipFile

from django.conf import settings

from memory.reading.cutting import PASSAGE_BYTES, contents_of
from memory.reading.formats import NAMES, SUFFIXES, Format
from memory.reading.parts import Contents
from memory.reading.process import read_apart
from memory.reading.scans import ScanReader
from soulkeep.lib.documents import decode_named, decode_text
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.uploads import OLD_OFFICE_MARK, ZIP_MARK, Upload

# Starting a process costs many times what reading this much does, and a wiki has thousands.
SHORT_TEXT_BYTES = 8000
MOST_ATTACHMENTS = 10
_FOLDERS = {"word/": Format.DOCX, "ppt/": Format.PPTX, "xl/": Format.XLSX}
_BINARY = {Format.PDF, Format.ODT, *_FOLDERS.values()}
_ODF = b"mimetypeapplication/vnd.oasis.opendocument."
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", re.IGNORECASE
)
_CHARSET = re.compile(rb"""<meta[^>]+charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


def read_file(upload: Upload, read_scan: ScanReader | None = None) -> Contents:
    """With its attachments, each under its name. One that cannot be read is only a warning."""
    limits = settings.LIMITS
    deadline = time.monotonic() + limits.reading_seconds
    contents = _read_alone(upload, read_scan)
    for number, (name, encoded) in enumerate(contents.attachments):
        try:
            if number >= MOST_ATTACHMENTS or time.monotonic() > deadline:
                raise TooLarge("There are too many; add it by itself.")
            attached = _read_attached(Upload(name, b64decode(encoded)), read_scan)
            if len(contents.passages) + len(attached.passages) > limits.document_passages:
                raise TooLarge("It is too long; add it by itself.")
        except (Invalid, TooLarge) as refusal:
            why = refusal.detail.removeprefix("file: ")
            contents.warnings.append(f"The attachment {name} was not read. {why}")
        else:
            contents.passages.extend(
                each._replace(headings=(name, *each.headings)) for each in attached.passages
            )
            contents.warnings.extend(f"{name}: {warning}" for warning in attached.warnings)
    return contents._replace(attachments=())


def _read_attached(upload: Upload, read_scan: ScanReader | None) -> Contents:
    if PurePath(upload.name).suffix.lower() not in SUFFIXES:
        raise Invalid("Add it by itself, if it is a document or a picture.")
    contents = _read_alone(upload, read_scan)
    contents.warnings.extend(f"Its own {name} was not read." for name, _ in contents.attachments)
    return contents


def _read_alone(upload: Upload, read_scan: ScanReader | None) -> Contents:
    kind, content = _identified(upload)
    if kind is Format.TEXT and len(content) <= SHORT_TEXT_BYTES:
        return _read_here(content)
    contents = read_apart(kind, content, read_scan)
    if kind is Format.CSV and (doubt := upload.doubt()):
        contents.warnings.append(f"It was read as Windows-1252, but {doubt}; save it as UTF-8.")
    return contents


def read_text(text: str) -> Contents:
    """Markdown that was pasted. A note of a few lines is not worth a process."""
    if len(text) > PASSAGE_BYTES:
        return read_apart(Format.TEXT, text.encode())
    return _read_here(text.encode())


def _read_here(content: bytes) -> Contents:
    from memory.reading import markdown

    return contents_of(markdown.read(content), settings.LIMITS.document_passages)


def _identified(upload: Upload) -> tuple[Format, bytes]:
    """Text comes back in UTF-8, except a mail, which names the encoding of each of its parts."""
    content, suffix = upload.content, PurePath(upload.name).suffix.lower()
    named = SUFFIXES.get(suffix) if suffix else Format.TEXT
    if not content:
        raise Invalid.field("file", "Is empty.")
    if content.startswith(b"%PDF-") or (named is Format.PDF and b"%PDF-" in content[:1024]):
        return Format.PDF, content
    if content.startswith(OLD_OFFICE_MARK):
        raise Invalid.field("file", _why_not_office(content))
    if content.startswith(ZIP_MARK):
        return _unpacked(upload)
    is_web_page = _WEB_PAGE.match(content)
    if named and named in _BINARY:
        actual = "a web page, perhaps one for signing in" if is_web_page else "damaged or misnamed"
        raise Invalid.field("file", f"Is not {named.label}, despite its name: it is {actual}.")
    kind = Format.HTML if is_web_page and named in {None, Format.TEXT} else named
    if kind is None:
        raise Invalid.field("file", f"Must be a {NAMES} file, or a picture.")
    return kind, content if kind is Format.MAIL else _decoded(upload, kind).encode()


def _why_not_office(content: bytes) -> str:
    if "EncryptedPackage".encode("utf-16-le") in content:
        return "Has a password; save a copy without one."
    return (
        "Is in an old Office format (.doc, .xls, .ppt, .msg); save it as DOCX, XLSX, PPTX or EML."
    )


def _unpacked(upload: Upload) -> tuple[Format, bytes]:
    archive = upload.as_archive()
    members = ZipFile(archive).infolist()
    names = [member.filename for member in members]
    if "encrypted-package" in names or any(member.flag_bits & 1 for member in members):
        raise Invalid.field("file", "Has a password; save a copy without one.")
    if "content.xml" in names:
        if _ODF in upload.content[:200] and _ODF + b"text" not in upload.content[:200]:
            raise Invalid.field(
                "file", "Is an OpenDocument, but not text; save it as XLSX or PPTX."
            )
        return Format.ODT, archive.getvalue()
    for folder, kind in _FOLDERS.items():
        if any(name.startswith(folder) for name in names):
            return kind, archive.getvalue()
    raise Invalid.field("file", "Is a ZIP archive, not a document; unpack it, and add its files.")


def _decoded(upload: Upload, kind: Format) -> str:
    text = upload.as_text() if kind is Format.CSV else decode_text(upload.content)
    if text is None and kind is Format.HTML and (named := _CHARSET.search(upload.content[:4096])):
        text = decode_named(upload.content, named[1].decode())
    if text is None:
        raise Invalid.field("file", "Is not UTF-8 text; save it as UTF-8.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Invalid.field(
            "file",
            f"Has a NUL character (U+0000) on line {line}. Remove it; or if the file is UTF-16, "
            "save it as UTF-8.",
        )
    return text
