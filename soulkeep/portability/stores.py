"""Where archives are kept. The operator chooses the addresses, so no tenant can aim a request."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, Protocol
from uuid import UUID

import httpx2
from django.conf import settings

from governance.copies.models import Archive
from soulkeep.lib import outbound
from soulkeep.lib.arweave import gateway
from soulkeep.lib.buckets import TIMEOUT_SECONDS, Bucket, failing
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.files import rewound, save_privately, scratch_file

TIERS = {
    "folder": "The server's folder",
    "s3": "S3",
    "ipfs": "IPFS",
    "arweave": "Arweave: paid for, and it can never be removed",
    "blockchain": "The server's folder, with its digest anchored outside",
}
_SETTINGS = {
    "folder": "ARCHIVE_DIR",
    "s3": "S3_BUCKET",
    "ipfs": "IPFS_URL",
    "arweave": "ARWEAVE_URL",
    "blockchain": "ANCHOR",
}


class Store(Protocol):
    def put(self, content: IO[bytes], digest: str, /) -> str:
        """Returns its reference."""

    def get(self, reference: str) -> IO[bytes]: ...

    def has(self, reference: str) -> bool: ...

    def remove(self, reference: str) -> None: ...


def is_set_up(tier: str) -> bool:
    return bool(getattr(settings, _SETTINGS[tier]))


def require_set_up(tier: str) -> None:
    if not is_set_up(tier):
        raise Invalid.field("tiers", f"{tier} is not set up here (SOULKEEP_{_SETTINGS[tier]}).")


def store_for(tier: str, org_id: UUID) -> Store:
    if tier in {Archive.Tier.FOLDER, Archive.Tier.BLOCKCHAIN}:
        return Folder(org_id)
    require_set_up(tier)
    if tier == Archive.Tier.ARWEAVE:
        return Arweave()
    return Bucket(f"soulkeep/{org_id}") if tier == Archive.Tier.S3 else Kubo()


class Folder:
    def __init__(self, org_id: UUID) -> None:
        self._folder: Path = settings.ARCHIVE_DIR / str(org_id)

    def put(self, content: IO[bytes], digest: str) -> str:
        with failing("folder", OSError):
            save_privately(content, self._path(digest))
        return digest

    def get(self, reference: str) -> IO[bytes]:
        with failing("folder", OSError):
            return self._path(reference).open("rb")

    def has(self, reference: str) -> bool:
        return self._path(reference).is_file()

    def remove(self, reference: str) -> None:
        with failing("folder", OSError):
            self._path(reference).unlink(missing_ok=True)

    def _path(self, reference: str) -> Path:
        path = self._folder / f"{PurePath(reference).name}.archive"
        unencrypted = path.with_suffix(".soul")  # As the first release wrote them.
        return unencrypted if unencrypted.exists() else path


class Arweave:
    def put(self, content: IO[bytes], digest: str) -> str:
        return gateway.store(content)

    def get(self, reference: str) -> IO[bytes]:
        return gateway.fetch(reference, settings.LIMITS.unpacked_archive_bytes)

    def has(self, reference: str) -> bool:
        return gateway.has(reference)

    def remove(self, reference: str) -> None:
        raise Conflict("Nothing can be removed from Arweave.")


class Kubo:
    """An IPFS node's RPC API. What is added is pinned on that node, and nowhere else."""

    def put(self, content: IO[bytes], digest: str) -> str:
        with self._call(
            "add", {"cid-version": 1, "quieter": True}, files={"file": (digest, content)}
        ) as answer:
            return str(json.loads(answer.raise_for_status().read())["Hash"])

    def get(self, reference: str) -> IO[bytes]:
        copy = scratch_file()
        with self._call("cat", {"arg": reference}) as answer:
            for block in answer.raise_for_status().iter_bytes():
                copy.write(block)
        return rewound(copy)

    def has(self, reference: str) -> bool:
        return self._is_done("pin/ls", {"arg": reference, "type": "recursive"})

    def remove(self, reference: str) -> None:
        self._is_done("pin/rm", {"arg": reference})

    def _is_done(self, command: str, arguments: dict[str, Any]) -> bool:
        with self._call(command, arguments) as answer:
            if answer.is_error and b"not pinned" in answer.read():
                return False
            return answer.raise_for_status().is_success

    @contextmanager
    def _call(
        self, command: str, arguments: dict[str, Any], **body: Any
    ) -> Iterator[httpx2.Response]:
        url = f"{str(settings.IPFS_URL).rstrip('/')}/api/v0/{command}"
        with (
            failing("IPFS", httpx2.HTTPError, KeyError, ValueError),
            outbound.client(url, TIMEOUT_SECONDS) as client,
            client.stream("POST", url, params=arguments, **body) as answer,
        ):
            yield answer
