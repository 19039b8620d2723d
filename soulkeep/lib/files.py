"""Files that are too large to hold in memory, or too private to leave readable."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import file_digest
from pathlib import Path
from tempfile import NamedTemporaryFile, SpooledTemporaryFile
from typing import IO, TYPE_CHECKING, Any, NamedTuple, cast

if TYPE_CHECKING:
    from django.http import FileResponse

BLOCK_BYTES = 1024 * 1024


class Outgoing(NamedTuple):
    name: str
    stream: IO[bytes]

    def as_download(self) -> "FileResponse":
        from django.http import FileResponse  # `soulkeep-cli` has this module, and no Django.

        headers = {"Cache-Control": "no-store", "Content-Length": size_of(self.stream)}
        response = FileResponse(
            self.stream, as_attachment=True, filename=self.name, headers=headers
        )
        response.block_size = BLOCK_BYTES
        return response


def scratch_file() -> IO[bytes]:
    """It has no name on disk, so nothing of it outlasts the process."""
    return SpooledTemporaryFile(BLOCK_BYTES)


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK_BYTES), b"")


def rewound(stream: IO[bytes]) -> IO[bytes]:
    stream.seek(0)
    return stream


def size_of(stream: IO[bytes]) -> int:
    """Leaves it rewound, as `digest_of` does."""
    stream.seek(0, os.SEEK_END)
    size = stream.tell()
    stream.seek(0)
    return size


def digest_of(stream: IO[bytes]) -> str:
    digest = file_digest(cast(Any, rewound(stream)), "sha256")
    stream.seek(0)
    return digest.hexdigest()


def save_privately(stream: IO[bytes], path: Path) -> None:
    with saving_privately(path) as file:
        shutil.copyfileobj(stream, file)


@contextmanager
def saving_privately(path: Path) -> Iterator[IO[bytes]]:
    """Whole or not at all, on disk when this ends, and readable by its owner alone."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with NamedTemporaryFile(dir=path.parent, prefix=".partial-", delete=False) as partial_copy:
        written = Path(partial_copy.name)
        try:
            yield partial_copy
            partial_copy.flush()
            os.fsync(partial_copy.fileno())
            written.replace(path)
        finally:
            written.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """A file's new name survives a power cut only after this."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def is_writable(folder: Path) -> bool:
    """Or could be, once it was made."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def home_folder() -> Path:
    return Path(os.environ.get("SOULKEEP_HOME") or "~/.soulkeep").expanduser().resolve()


@contextmanager
def locked(path: Path, mode: int | None = None) -> Iterator[IO[str]]:
    """Hold a file lock, which the system releases however the process ends."""
    import fcntl  # `soulkeep-cli` has this module, and runs on Windows too.

    with path.open("a") as file:
        fcntl.flock(file, mode or fcntl.LOCK_EX)
        yield file
