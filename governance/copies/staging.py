"""A transfer's request and file, in the database between the web process and the worker.

They are under a key of their own, so that no backup or log keeps them open once they have gone.
"""

from collections.abc import Collection
from functools import partial
from typing import IO
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from governance.copies.models import Chunk, Transfer
from orgs.encryption import lifecycle, store
from orgs.encryption.keyring import ENCRYPTED, Holder, decrypt, encrypt
from orgs.models import Job
from soulkeep.lib.crypto import master_key, unseal
from soulkeep.lib.files import blocks, rewound, scratch_file
from soulkeep.lib.prepared import insert

EXPORTS = (Transfer.Kind.EXPORT_SOUL, Transfer.Kind.EXPORT_ORG)
_REQUEST = b"request"


def set_request(transfer: Transfer, request: bytes) -> None:
    transfer.sealed_request = encrypt(transfer.org_id, _holder(transfer), request, _REQUEST)


def request_of(transfer: Transfer) -> bytes:
    return _opened(transfer, bytes(transfer.sealed_request or b""), _REQUEST)


def stage(transfer: Transfer, stream: IO[bytes]) -> None:
    holder = _holder(transfer)
    for number, block in enumerate(blocks(rewound(stream))):
        sealed = encrypt(transfer.org_id, holder, block, b"%d" % number)
        insert([Chunk(org_id=transfer.org_id, transfer=transfer, number=number, sealed=sealed)])


def staged(transfer: Transfer) -> IO[bytes]:
    """One statement reads it all, so an erasure meanwhile cannot leave half a file."""
    file = scratch_file()
    chunks = transfer.chunks.order_by("number").values_list("sealed", flat=True)
    for number, sealed in enumerate(chunks.iterator(4)):
        file.write(_opened(transfer, bytes(sealed), b"%d" % number))
    return rewound(file)


def discard(org_id: UUID, transfers: QuerySet[Transfer]) -> None:
    """Their keys go once this commits."""
    if ids := list(transfers.values_list("id", flat=True)):
        Transfer.objects.filter(id__in=ids).delete()
        _destroy_on_commit(org_id, ids)


def destroy_stray_keys(org_id: UUID) -> None:
    """Of those that went with a soul or an API key, or whose process died as it committed."""
    jobs = Job.objects.filter(kind__in=Transfer.Kind.values)
    gone = jobs.exclude(subject_id__in=Transfer.objects.values("id"))
    ids = set(gone.values_list("subject_id", flat=True))
    if stray := [each for each in ids if (key := store.read(org_id, each)) and key.versions]:
        _destroy_on_commit(org_id, stray)


def _destroy_on_commit(org_id: UUID, ids: Collection[UUID]) -> None:
    transaction.on_commit(partial(lifecycle.destroy, org_id, ids), robust=True)


def _holder(transfer: Transfer) -> Holder:
    """It needs its soul's key and its asker's, as its row goes with either of theirs."""
    asker = transfer.key.member_id if transfer.key else transfer.login_id
    return Holder(transfer.id, tuple(Holder(each) for each in (transfer.soul_id, asker) if each))


def _opened(transfer: Transfer, sealed: bytes, context: bytes) -> bytes:
    if sealed.startswith(ENCRYPTED + transfer.id.bytes):
        return decrypt(transfer.org_id, sealed, context)
    return unseal(sealed, master_key("transfers"))  # It was waiting when the server was upgraded.
