"""Importing an org, ours or the `soul` tool's. Only the operator can, as only they create orgs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.db import transaction

from governance.selectors.orgs import org_status
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import Invalid
from soulkeep.lib.files import rewound, size_of
from soulkeep.lib.uploads import ZIP_MARK, check_upload_size
from soulkeep.portability import tenant
from soulkeep.portability.files.cipher import Secret
from soulkeep.portability.files.containers import Members
from soulkeep.portability.formats.journal import JOURNAL
from soulkeep.portability.formats.recognising import GZIP_MARK
from soulkeep.portability.schemas import ImportedOrg, OrgImport
from soulkeep.portability.services.adopting import Adopting
from soulkeep.portability.services.importing import refusing_damage
from soulkeep.portability.services.restoring import OrgRestore

NO_ORG = "Is not an org: a folder or tarball of `soul org`, or a file from `soulkeep org export`."


def import_org(path: Path, asked: OrgImport) -> ImportedOrg:
    with _opened(path, asked.password) as found:
        members = found.unwrapped()
        if JOURNAL not in members and not {tenant.MANIFEST, tenant.ACCOUNTS} <= members.keys():
            raise Invalid.field("file", NO_ORG)
        work = (Adopting if JOURNAL in members else OrgRestore)(members, asked)
        access = Access.operator(work.org)
        with org_transaction(work.org.id), refusing_damage():
            work.store(access)
            status = org_status(access)
            transaction.set_rollback(asked.dry_run)
    return ImportedOrg.of(
        status,
        id=None if asked.dry_run else work.org.id,
        name=status.org_name,
        members=status.user_count,
        souls=status.agent_count,
        events=work.events,
        warnings=work.warnings,
        dry_run=asked.dry_run,
    )


@contextmanager
def _opened(path: Path, password: str | None) -> Iterator[Members]:
    if path.is_dir():
        yield Members.of_folder(path)
        return
    with path.open("rb") as file:
        check_upload_size(size_of(file), "archive_bytes")
        mark = file.read(len(tenant.ENCRYPTED_MARK))
        if mark.startswith(ZIP_MARK):
            yield Members.of_zip(file)
            return
        if mark != tenant.ENCRYPTED_MARK and not mark.startswith(GZIP_MARK):
            raise Invalid.field("file", NO_ORG)
        plain = _decrypted(file, password) if mark == tenant.ENCRYPTED_MARK else rewound(file)
        with Members.of_tarball(plain) as members:
            yield members


def _decrypted(file: IO[bytes], password: str | None) -> IO[bytes]:
    if not password:
        raise Invalid.field("password", "This file is encrypted; give its password.")
    try:
        return Secret(password).decrypted(file)
    except BrokenSeal:
        raise Invalid.field("password", "Is wrong, or the file is damaged.") from None
