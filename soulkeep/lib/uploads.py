"""Files that people hand in, by page, REST or command."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple, Self, cast
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.files import size_of

ZIP_MARK = b"PK\x03\x04"
# Office's older formats, and its newer ones when they have a password.
OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0"


class Upload(NamedTuple):
    name: str
    content: bytes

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
        """In any of the encodings that spreadsheets and editors save."""
        if b"\0" not in self.content:
            # The library goes by how text looks, and takes some valid Chinese for Windows-1252.
            with suppress(UnicodeDecodeError):
                return self.content.decode("utf-8-sig")
        text = from_bytes(self.content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        return None if text is None else str(text)

    def as_archive(self) -> BytesIO:
        """An Office file, once it is known not to unpack to something huge."""
        try:
            members = ZipFile(BytesIO(self.content)).infolist()
        except (BadZipFile, ValueError, NotImplementedError):
            raise Invalid.field("file", "Is damaged, or was only partly copied.") from None
        most = settings.LIMITS.unpacked_upload_bytes
        # XML counts for more, as it takes many times its size in memory once it is parsed.
        size = sum(m.file_size * (1 if "/media/" in m.filename else 8) for m in members)
        if size > most:
            raise TooLarge.field(
                "file", "Unpacks to too much (SOULKEEP_LIMIT_UNPACKED_UPLOAD_BYTES)."
            )
        return BytesIO(self.content)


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
