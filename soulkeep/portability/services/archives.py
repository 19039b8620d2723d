"""Archiving a whole soul, recovering it, and revoking the copy."""

import shutil
from collections.abc import Sequence
from typing import IO, NamedTuple
from uuid import UUID
from zipfile import ZipFile

from django.conf import settings
from django.utils import timezone

from governance.copies.archive_keys import ArchiveKeys, holder_of_archives
from governance.copies.models import Archive
from governance.models import Checkpoint
from governance.services.checkpoints import anchored_for_archive, save_checkpoint
from governance.services.souls import delete_soul
from memory.models import Memory
from memory.read_log import note_exported
from orgs.access import Access, in_org
from orgs.selectors.oversight import require_no_hold
from orgs.services.data_keys import destroy_keys
from orgs.services.erasure_list import list_erasure, sentence_digester
from orgs.services.orgs import lock_org
from orgs.services.people import export_everyone
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import master_key, unseal
from soulkeep.lib.errors import Conflict, Refusal
from soulkeep.lib.files import Outgoing, digest_of, rewound, scratch_file, size_of
from soulkeep.lib.uploads import Incoming
from soulkeep.portability.files import parts, stamps
from soulkeep.portability.files.cipher import Secret
from soulkeep.portability.formats.archive import ArchiveWriter
from soulkeep.portability.schemas import ImportedSoul, NewArchives, Revoked, SoulExport, SoulImport
from soulkeep.portability.sealed import ARCHIVE_KEYS
from soulkeep.portability.selectors.archives import access_archive
from soulkeep.portability.selectors.ownership import Ownership
from soulkeep.portability.selectors.parting import Parting
from soulkeep.portability.selectors.soul_file import SoulWriting
from soulkeep.portability.services.exporting import file_stem, opened_to_export
from soulkeep.portability.services.importing import import_soul
from soulkeep.portability.stores import require_set_up, store_for
from souls.models import Soul, TrustChain
from souls.selectors.souls import access_soul


class _Copy(NamedTuple):
    soul: Soul
    file: IO[bytes]
    whose: Ownership
    chain_length: int


class _Opened(NamedTuple):
    file: Outgoing
    # People and companies whose keys have been destroyed.
    erased: int = 0


@in_org
def check_archiving(access: Access, reference: str, asked: NewArchives) -> Soul:
    soul = access_soul(access, reference)
    access.require_admin("archive souls")
    for tier in asked.tiers or settings.ARCHIVE_TIERS:
        require_set_up(tier)
        store_for(tier, access.org.id)
    return soul


def archive_soul(access: Access, reference: str, asked: NewArchives) -> list[Archive]:
    copy = _copy_of(access, check_archiving(access, reference, asked).id)
    # Last, so that another store's failure, and the retry after it, cannot have it paid for twice.
    tiers = sorted(dict.fromkeys(asked.tiers or settings.ARCHIVE_TIERS), key="arweave".__eq__)
    with copy.file:
        return [_archive(access, copy, tier) for tier in tiers]


def archive_on_schedule(access: Access, soul_id: UUID) -> bool:
    with org_transaction(access.org.id):
        length = _chain_length(access, soul_id)
        current = Archive.objects.filter(soul_id=soul_id, chain_length=length, revoked_at=None)
        behind = set(settings.ARCHIVE_TIERS) - set(current.values_list("tier", flat=True))
    if length and behind:
        archive_soul(access, str(soul_id), NewArchives.of(tiers=sorted(behind)))
    return False


def recover(access: Access, reference: str, tier: str | None = None) -> Outgoing:
    """As a `.soul` file. It holds everyone's memory, so this is recorded as an export is."""
    archive = access_archive(access, reference, tier)
    file = _opened(access, archive).file
    _record_recovery(access, archive)
    return file


def restore(
    access: Access, reference: str, asked: SoulImport, tier: str | None = None
) -> ImportedSoul:
    archive = access_archive(access, reference, tier)
    file, erased = _opened(access, archive)
    if asked.users:  # This can hand one person's memory to another.
        _record_recovery(access, archive)
    report = import_soul(access, Incoming(*file), asked, is_archive=True)
    told = [f"Erased people and companies, whose parts of it no key opens: {erased:,}."]
    return report.model_copy(update={"warnings": report.warnings + told * bool(erased)})


def revoke(access: Access, reference: str) -> Revoked:
    """Destroy its key, and then ask its store to drop it. Safe to repeat, if the store failed."""
    with org_transaction(access.org.id):
        archive = access_archive(access, reference)
        lock_org(access)
        require_no_hold(access, None)
        if archive.revoked_at is None:
            destroy_key(access, archive)
    try:
        store_for(archive.tier, archive.org_id).remove(archive.reference)
    except Refusal:
        if not archive.is_encrypted:
            raise
        return Revoked.of(archive, is_removed=False)
    return Revoked.of(archive, is_removed=True)


def erase_soul(access: Access, reference: str) -> Soul:
    """Delete it, and revoke every archive of it, from before any restore too."""
    with org_transaction(access.org.id):
        soul = delete_soul(access, reference)
        found = list(Archive.objects.filter(did=soul.did))
        for archive in found:
            if archive.revoked_at is None:
                _note_revoked(access, archive)
        # This also reaches one whose record went with a restore of an older backup.
        soul_ids = {soul.id, *(archive.soul_id for archive in found)}
        destroy_keys(access, [holder_of_archives(each).id for each in soul_ids])
    _remove_copies(found)
    return soul


def remove_orgs_copies(org_id: UUID, archives: Sequence[Archive]) -> None:
    """Once it has been erased. Its folder may also hold the export from an earlier end."""
    _remove_copies(archives)
    shutil.rmtree(settings.ARCHIVE_DIR / str(org_id), ignore_errors=True)


@in_org
def destroy_key(access: Access, archive: Archive) -> None:
    _note_revoked(access, archive)
    destroy_keys(access, [archive.id] * archive.is_in_parts)


def _note_revoked(access: Access, archive: Archive) -> None:
    archive.wrapped_keys, archive.sealed_key, archive.revoked_at = None, None, timezone.now()
    archive.save()
    journal(access, "archive.revoked", {"archive": str(archive.id)})
    list_erasure(access, revoked_archive=archive.id)


def _remove_copies(archives: Sequence[Archive]) -> None:
    """A store that fails is not waited for again: nothing opens what it keeps."""
    failed = set()
    for archive in archives:
        if archive.tier not in failed or not archive.is_encrypted:
            try:
                store_for(archive.tier, archive.org_id).remove(archive.reference)
            except Refusal:
                failed.add(archive.tier)


@in_org
def _record_recovery(access: Access, archive: Archive) -> None:
    export_everyone(access, "An archive of a whole soul was recovered.")
    then = Memory.objects.filter(space__soul=archive.soul_id, recorded_at__lte=archive.created_at)
    note_exported(access, then)
    journal(access, "archive.recovered", {"archive": str(archive.id), "soul": str(archive.soul_id)})


@in_org
def _chain_length(access: Access, soul_id: UUID) -> int:
    return sum(TrustChain.objects.filter(soul=soul_id).values_list("length", flat=True))


def _copy_of(access: Access, soul_id: UUID) -> _Copy:
    file = scratch_file()
    with org_transaction(access.org.id, as_snapshot=True):
        view, soul = opened_to_export(access, soul_id, SoulExport())
        writing = SoulWriting(view, soul, access.org.zone, is_whole=True)
        with ZipFile(file, "w") as zipped:
            writing.write(ArchiveWriter(zipped), with_private_key=False, in_folders=False)
        return _Copy(soul, file, Ownership(soul, writing.entries), _chain_length(access, soul_id))


def _archive(access: Access, copy: _Copy, tier: str) -> Archive:
    soul, keys = copy.soul, ArchiveKeys.new(copy.whose.everyone)
    archive = Archive(
        org=access.org,
        soul_id=soul.id,
        soul_name=soul.name,
        did=soul.did,
        tier=tier,
        chain_length=copy.chain_length,
        is_in_parts=True,
    )
    archive.wrapped_keys = keys.wrapped_for(archive)
    with parts.encrypted(Parting(copy.file, copy.whose), *keys) as content:
        archive.size, archive.digest = size_of(content), digest_of(content)
        archive.reference = store_for(tier, access.org.id).put(content, archive.digest)
    if tier != Archive.Tier.ARWEAVE:  # It is paid for by now, and may not be served for minutes.
        _fetched(archive).close()
    checkpoint = _anchored(access, archive) if tier == Archive.Tier.BLOCKCHAIN else None
    with org_transaction(access.org.id):
        archive.checkpoint_id = save_checkpoint(access, checkpoint).id if checkpoint else None
        archive.save()
        told = {
            "archive": str(archive.id),
            "soul": str(soul.id),
            "tier": str(tier),
            "sha256": archive.digest,
        }
        journal(access, "soul.archived", told, scope=soul.scopes)
    return archive


def _anchored(access: Access, archive: Archive) -> Checkpoint:
    try:
        return anchored_for_archive(access, archive.soul_id, archive.digest)
    except Refusal:
        _remove_copies([archive])
        raise


def _fetched(archive: Archive) -> IO[bytes]:
    content = store_for(archive.tier, archive.org_id).get(archive.reference)
    if digest_of(content) != archive.digest:
        content.close()
        raise Conflict(f"The {archive.tier} store gave back other bytes than it was given.")
    return content


def _opened(access: Access, archive: Archive) -> _Opened:
    if archive.revoked_at:
        raise Conflict("This archive has been revoked.")
    name = f"{file_stem(archive.soul_name)}.soul"
    if not archive.is_in_parts:
        content = _fetched(archive)
        if archive.sealed_key:
            key = unseal(bytes(archive.sealed_key), master_key(ARCHIVE_KEYS))
            content = Secret(key).decrypted(content)
        return _Opened(Outgoing(name, content))
    keys, file = ArchiveKeys.of(archive), scratch_file()
    with _fetched(archive) as content, ZipFile(file, "w") as zipped:
        zipped.comment = stamps.BLANK
        erased = parts.join(content, keys.whole, keys.parts, ArchiveWriter(zipped))
    stamps.stamp(file, sentence_digester(access))
    return _Opened(Outgoing(name, rewound(file)), erased)
