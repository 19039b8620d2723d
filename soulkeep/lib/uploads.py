"""Files that people hand in, by page, REST or command."""

import re
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple, Self, cast
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from soulkeep.lib.code_pages import CodePage, Doubt, doubts_in
from soulkeep.lib.documents import decode_text
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.files import size_of

ZIP_MARK = b"PK\x03\x04"
# Office's older formats, and its newer ones when they have a password.
OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0"
_PICTURES = re.compile("/media/|^Pictures/")
_RELATIONS = "_rels/.rels"
_STRICT = re.compile(rb'(?<==")http://purl\.oclc\.org/ooxml/(\w+)/')
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"


class Upload(NamedTuple):
    name: str
    content: bytes
    # Of a list or a table that is not Unicode, if whoever sent it has said.
    code_page: CodePage | None = None

    @classmethod
    def of_file(cls, file: UploadedFile) -> Self:
        check_upload_size(file.size or 0)
        return cls(file.name or "", file.read())

    @classmethod
    def of_path(cls, path: Path) -> Self:
        with path.open("rb") as file:
            content = file.read(settings.LIMITS.upload_bytes + 1)
        check_upload_size(len(content))
        return cls(path.name, content)

    def as_text(self) -> str | None:
        """A list or a table, which Excel may have saved in Windows-1252. None if it is not."""
        if (text := decode_text(self.content)) is not None:
            return text
        if self.code_page:
            with suppress(UnicodeDecodeError):
                return self.content.decode(self.code_page)
            return None
        is_foreign = any(doubt.is_unlikely for doubt in doubts_in(self.content))
        return None if is_foreign else decode_text(self.content, "cp1252")

    def doubt(self) -> Doubt | None:
        """The word that best shows that it may be in another code page than Windows-1252."""
        if self.code_page or decode_text(self.content) is not None:
            return None
        return max(doubts_in(self.content), key=lambda doubt: doubt.is_unlikely, default=None)

    def as_archive(self) -> BytesIO:
        """An Office file, once it is known not to unpack to something huge."""
        try:
            members = ZipFile(BytesIO(self.content)).infolist()
        except (BadZipFile, ValueError, NotImplementedError):
            raise Invalid.field("file", "Is damaged, or was only partly copied.") from None
        most = settings.LIMITS.unpacked_upload_bytes
        # XML counts for more, as it takes many times its size in memory once it is parsed.
        size = sum(m.file_size * (1 if _PICTURES.search(m.filename) else 8) for m in members)
        if size > most:
            raise TooLarge.field(
                "file", "Unpacks to too much (SOULKEEP_LIMIT_UNPACKED_UPLOAD_BYTES)."
            )
        return _transitional(self.content)


def _transitional(content: bytes) -> BytesIO:
    """Office's "Strict" files differ, for a reader of their text, only in their namespaces."""
    try:
        with ZipFile(BytesIO(content)) as source:
            if _RELATIONS not in source.namelist() or not _STRICT.search(source.read(_RELATIONS)):
                return BytesIO(content)
            with ZipFile(converted := BytesIO(), "w") as target:
                for name in dict.fromkeys(source.namelist()):
                    part = source.read(name)
                    is_xml = name.endswith((".xml", ".rels"))
                    target.writestr(name, _STRICT.sub(_USUAL, part) if is_xml else part)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error):
        raise Invalid.field("file", "Is damaged, or was only partly copied.") from None
    return BytesIO(converted.getvalue())


class Incoming(NamedTuple):
    """A file that may be too large to hold in memory."""

    name: str
    stream: IO[bytes]

    @classmethod
    def of_file(cls, file: UploadedFile) -> Self:
        return cls(file.name or "", cast(IO[bytes], file.file))

    def read_whole(self) -> Upload:
        check_upload_size(size_of(self.stream))
        return Upload(self.name, self.stream.read())


def check_upload_size(size: int, limit: str = "upload_bytes") -> None:
    most = getattr(settings.LIMITS, limit)
    if size > most:
        raise TooLarge.field("file", f"Is over {most:,} bytes (SOULKEEP_LIMIT_{limit.upper()}).")
