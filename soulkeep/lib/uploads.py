"""Files that people hand in, by page, REST or command."""

from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple, Self, cast
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from soulkeep.lib.documents import decode_text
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
        """A list or a table, which Excel may have saved in Windows-1252."""
        return decode_text(self.content, "cp1252")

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
