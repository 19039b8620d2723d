"""A transfer's file, sealed in the database between the web process and the worker."""

from typing import IO

from governance.copies.models import Chunk, Transfer
from soulkeep.lib.crypto import master_key, seal, unseal
from soulkeep.lib.files import blocks, rewound, scratch_file
from soulkeep.lib.prepared import insert

PURPOSE = "transfers"
EXPORTS = (Transfer.Kind.EXPORT_SOUL, Transfer.Kind.EXPORT_ORG)


def stage(transfer: Transfer, stream: IO[bytes]) -> None:
    for number, block in enumerate(blocks(rewound(stream))):
        sealed = seal(block, master_key(PURPOSE))
        insert([Chunk(org_id=transfer.org_id, transfer=transfer, number=number, sealed=sealed)])


def staged(transfer: Transfer) -> IO[bytes]:
    """One statement reads it all, so an erasure meanwhile cannot leave half a file."""
    file = scratch_file()
    for sealed in transfer.chunks.order_by("number").values_list("sealed", flat=True).iterator(4):
        file.write(unseal(bytes(sealed), master_key(PURPOSE)))
    return rewound(file)
