"""A ZIP, a folder or a tarball, as named members. No name is ever used as a path to write to."""

import gzip
import os
import re
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from django.conf import settings

from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.files import blocks, rewound, size_of
from soulkeep.lib.schemas import is_storable
from soulkeep.lib.uploads import check_upload_size

DAMAGED = "Is damaged, or was only partly copied."
DAMAGE = (BadZipFile, EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error)
LONGEST_NAME = 1000

_LITTER = re.compile(r"(^|/)(__MACOSX/|\.git/|\._|(\.DS_Store|Thumbs\.db|desktop\.ini)$)")
_DIRECTORY_RECORD = b"PK\x01\x02"


class Member(NamedTuple):
    size: int
    open: Callable[[], IO[bytes]]


class Members(dict[str, Member]):
    @classmethod
    def of_bytes(cls, contents: Mapping[str, bytes]) -> Self:
        return cls((name, Member(len(c), partial(BytesIO, c))) for name, c in contents.items())

    @classmethod
    def of_zip(cls, stream: IO[bytes]) -> Self:
        check_upload_size(size_of(stream), "archive_bytes")
        # Counted first, because opening it builds an object for each.
        _check_count(sum(block.count(_DIRECTORY_RECORD) for block in blocks(stream)))
        try:
            archive = ZipFile(rewound(stream))
        except (*DAMAGE, NotImplementedError, OSError, ValueError):
            raise Invalid.field("file", DAMAGED) from None
        files = [info for info in archive.infolist() if not info.filename.endswith(("/", "\\"))]
        if any(info.flag_bits & 1 for info in files):
            raise Invalid.field("file", "Has a ZIP password; unzip it, and import what is inside.")
        # Only deflate is unpacked in steps of a bounded size.
        if any(info.compress_type not in {ZIP_STORED, ZIP_DEFLATED} for info in files):
            raise Invalid.field("file", "Is compressed in an unusual way; zip it with deflate.")
        return cls._checked(
            (info.orig_filename, Member(info.file_size, partial(_open_in, archive, info)))
            for info in files
        )

    @classmethod
    def of_folder(cls, folder: Path) -> Self:
        def found() -> Iterator[tuple[str, Member]]:
            for parent, folders, files in os.walk(folder):
                for path in (Path(parent, name) for name in sorted([*folders, *files])):
                    name = path.relative_to(folder).as_posix()
                    if path.is_symlink():
                        raise _escapes(name)
                    if path.is_file():
                        yield name, Member(path.stat().st_size, partial(_open, path))

        return cls._checked(found())

    @classmethod
    @contextmanager
    def of_tarball(cls, stream: IO[bytes]) -> Iterator[Self]:
        check_upload_size(size_of(stream), "archive_bytes")
        with TemporaryDirectory() as folder:
            yield cls._checked(_unpacked(stream, Path(folder)))

    @classmethod
    def _checked(cls, found: Iterable[tuple[str, Member]]) -> Self:
        members, size, most = cls(), 0, settings.LIMITS.unpacked_archive_bytes
        for number, (written, member) in enumerate(found, start=1):
            name, size = _inside(written), size + member.size
            _check_count(number)
            if size > most:
                raise TooLarge.field(
                    "file",
                    f"Unpacks to over {most:,} bytes (SOULKEEP_LIMIT_UNPACKED_ARCHIVE_BYTES).",
                )
            if name in members:
                raise Invalid.field("file", f"Holds {name} twice.")
            if not _LITTER.search(name):
                members[name] = member
        return members

    def unwrapped(self) -> Self:
        """Without the folders that enclose everything."""
        levels = zip(*(name.split("/")[:-1] for name in self), strict=False)
        depth = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
        return type(self)((name.split("/", depth)[-1], member) for name, member in self.items())

    @contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with self[name].open() as stream:
                yield stream
        except DAMAGE:
            raise Invalid.field("file", f"{DAMAGED[:-1]} (at {name}).") from None

    def read(self, name: str) -> bytes:
        check_part_size(name, self[name].size)
        with self.reading(name) as stream:
            return stream.read(self[name].size + 1)


def check_part_size(name: str, size: int) -> None:
    most = settings.LIMITS.archive_part_bytes
    if size > most:
        raise TooLarge.field(
            "file", f"{name} is over {most:,} bytes (SOULKEEP_LIMIT_ARCHIVE_PART_BYTES)."
        )


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _open_in(archive: ZipFile, info: ZipInfo) -> IO[bytes]:
    try:
        return archive.open(info)
    except (NotImplementedError, OSError, ValueError):
        raise BadZipFile from None


def _unpacked(stream: IO[bytes], folder: Path) -> Iterator[tuple[str, Member]]:
    """Each is yielded, and so checked against the limits, before it is written."""
    try:
        with gzip.open(stream) as plain, tarfile.open(fileobj=plain, mode="r|") as tarball:
            for number, info in enumerate(tarball):
                _check_count(number)
                if info.isdir():
                    continue
                if not (info.isfile() and (content := tarball.extractfile(info))):
                    raise _escapes(info.name)
                path = folder / str(number)
                yield info.name, Member(info.size, partial(_open, path))
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            plain.read(tarfile.RECORDSIZE * 2)  # Past the padding, to gzip's own checksum.
    except DAMAGE:
        raise Invalid.field("file", DAMAGED) from None


def _inside(written: str) -> str:
    name = written.replace("\\", "/")  # As some Windows tools write them.
    parts = [part for part in name.split("/") if part not in {"", "."}]
    if not is_storable(name) or len(name) > LONGEST_NAME or not parts:
        raise Invalid.field("file", f"Has a member whose name cannot be used: {name[:80]!a}.")
    if ".." in parts or re.match(r"/|[A-Za-z]:", name):
        raise _escapes(name)
    return "/".join(parts)


def _escapes(name: str) -> Invalid:
    return Invalid.field("file", f"Has a path or a link that leads outside it: {name[:80]!a}.")


def _check_count(members: int) -> None:
    most = settings.LIMITS.archive_members
    if members > most:
        raise TooLarge.field("file", f"Has over {most:,} members (SOULKEEP_LIMIT_ARCHIVE_MEMBERS).")
