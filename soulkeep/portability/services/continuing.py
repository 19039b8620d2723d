"""Taking in a file's trust chain: as the start of ours if its key came too, or else beside it."""

import gzip
from codecs import BOM_UTF8
from io import BytesIO

from orgs import signing
from orgs.access import Access
from orgs.schemas import FailureOut
from orgs.services.records import start_records
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Invalid
from soulkeep.lib.files import blocks
from soulkeep.lib.prepared import insert
from soulkeep.lib.progress import counted
from soulkeep.portability.formats.chains import FileSegment, Link
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.formats.reading import SoulFile
from soulkeep.portability.schemas import ChainReport
from souls.models import ChainEntry, Segment, Soul, TrustChain


def check_chain(file: SoulFile, *, accept_tampered: bool) -> None:
    failure = next(filter(None, (segment.failure for segment in file.segments)), None)
    if failure and not accept_tampered:
        raise Invalid.field(
            "file",
            f"Its trust chain has been tampered with or damaged: {failure.reason}. To import it "
            "all the same, set `accept_tampered`.",
        )


def take_chain(access: Access, soul: Soul, file: SoulFile) -> tuple[ChainReport, list[Json]]:
    """Also returns what our first entry must sign of the segments that it follows."""
    *kept, last = file.segments
    is_same_soul = soul.did == file.document.identity.did and last.did in {"", soul.did}
    is_continued = bool(last.seed) and not last.failure and is_same_soul
    if not is_continued and (last.length or (last.public_key and is_same_soul)):
        kept.append(last)
    chain = start_records(
        TrustChain,
        access.org,
        soul=soul,
        signs_marks=True,
        seed=last.seed if is_continued else None,
    )
    if is_continued:
        links = counted(last.links(file.members), "Storing the trust chain", last.length)
        for chunk in chunks(links):
            insert([_entry(chain, link) for link in chunk])
        TrustChain.objects.filter(id=chain.id).update(length=last.length, tip=last.tip)
    failure = next(filter(None, (segment.failure for segment in file.segments)), None)
    report = ChainReport(
        length=sum(segment.length for segment in file.segments),
        valid=failure is None,
        first_failure=FailureOut.of(failure) if failure else None,
        is_continued=is_continued or not kept,
    )
    return report, [_keep(soul, file, segment) for segment in kept]


def _entry(chain: TrustChain, link: Link) -> ChainEntry:
    fields = {name: getattr(link, name) for name in Link.model_fields if name != "algorithm"}
    return ChainEntry(org_id=chain.org_id, chain=chain, payload_json="", **fields)


def _keep(soul: Soul, file: SoulFile, found: FileSegment) -> Json:
    compressed = BytesIO()
    if found.name in file.members:
        with file.members.reading(found.name) as stream, gzip.open(compressed, "wb", 6) as packing:
            for number, block in enumerate(blocks(stream)):
                packing.write(block if number else block.removeprefix(BOM_UTF8))
    segment = Segment.objects.create(
        org_id=soul.org_id,
        soul=soul,
        number=found.number,
        public_key=found.public_key if signing.is_public_key(found.public_key) else "",
        compressed=compressed.getvalue(),
    )
    failure = found.failure._asdict() if found.failure else None
    return {"length": found.length, "digest": segment.digest, "first_failure": failure}
