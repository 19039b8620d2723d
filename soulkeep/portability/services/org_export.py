"""A whole org as one tarball, and destroying an org once that is safe on disk."""

import tarfile
from bisect import bisect_right
from collections.abc import Iterable
from hashlib import file_digest
from io import BytesIO
from pathlib import Path
from typing import IO, Any, cast

from django.conf import settings
from django.db.models import Field, Model
from django.utils import timezone

from governance.copies.archive_keys import for_export
from governance.copies.models import Archive, Transfer
from memory.media.storage import content_of, remove_all_on_commit
from memory.models import MediaFile, Memory
from memory.read_log import note_exported
from memory.services.encrypting import ENCRYPT_JOB
from memory.services.words import drop_indexes
from orgs.access import Access
from orgs.models import Account, Hold, Job, Org, Person
from orgs.selectors.oversight import ON_HOLD
from orgs.services.orgs import delete_org
from orgs.services.people import export_everyone
from orgs.services.records import journal
from orgs.tenancy import lock_org_exclusively, org_transaction
from soulkeep.lib.crypto import BrokenSeal, master_key, unseal
from soulkeep.lib.errors import Conflict, Invalid, Unavailable
from soulkeep.lib.files import Outgoing, digest_of, rewound, save_privately, scratch_file, size_of
from soulkeep.lib.progress import counted
from soulkeep.portability import tenant
from soulkeep.portability.files.cipher import Secret
from soulkeep.portability.files.containers import DAMAGE
from soulkeep.portability.files.jsonstream import encoded, write_list
from soulkeep.portability.learnt import CURSORS, target_of
from soulkeep.portability.rows import dump_row
from soulkeep.portability.schemas import Destroyed, Destruction, OrgExport
from soulkeep.portability.sealed import purpose_of
from soulkeep.portability.services.archives import remove_orgs_copies
from soulkeep.portability.services.exporting import file_stem
from souls.models import Segment

EXPORT = "export the org"


def export_org(access: Access, asked: OrgExport) -> Outgoing:
    access.require_owner(EXPORT)
    with org_transaction(access.org.id):
        _record(access)
    with org_transaction(access.org.id, as_snapshot=True):
        dump = _Dump(access.org, with_secrets=asked.password is not None)
    return dump.outgoing(file_stem(access.org.slug), asked.password)


def destroy_org(
    access: Access, asked: Destruction, folder: Path | None = None
) -> tuple[Destroyed, Path | None]:
    """Nothing can be written from before the archive is made until the org is gone."""
    access.require_owner("destroy the org")
    if not (asked.confirm and asked.i_mean_it):
        raise Invalid(
            "Destroying an org needs both `confirm` and `i_mean_it`; nothing was changed."
        )
    if asked.name not in {access.org.name, access.org.slug}:
        raise Invalid.field("name", "Is not the org's name; nothing was changed.")
    if asked.erase:
        if asked.password:
            raise Invalid.field("password", "With `erase` there is no export for it to encrypt.")
        _erase(access)
        return Destroyed(archive="", sha256=""), None
    folder = folder or settings.ARCHIVE_DIR / str(access.org.id)
    with org_transaction(access.org.id):
        _lock_to_destroy(access)
        _record(access)
        dump = _Dump(access.org, with_secrets=asked.password is not None)
        file = dump.outgoing(f"org-destroyed-{timezone.now():%Y%m%dT%H%M%SZ}", asked.password)
        path, digest = folder / file.name, digest_of(file.stream)
        try:
            if path.exists():
                raise FileExistsError(0, "another archive has just taken that name")
            save_privately(file.stream, path)
            dump.read_back(path, asked.password)
        except (*DAMAGE, BrokenSeal, OSError) as error:
            cause = getattr(error, "strerror", None) or "it did not read back whole"
            raise Unavailable(
                f"The archive could not be written ({cause}), so the org is intact."
            ) from None
        _delete(access)
    return Destroyed(archive=file.name, sha256=digest), path


def _erase(access: Access) -> None:
    """With no last export, nothing holds its archives' keys."""
    with org_transaction(access.org.id):
        _lock_to_destroy(access)
        archives = list(Archive.objects.defer("wrapped_keys"))
        _delete(access)
    remove_orgs_copies(access.org.id, archives)


def _lock_to_destroy(access: Access) -> None:
    lock_org_exclusively(access.org.id)
    if not Org.objects.filter(id=access.org.id).exists():
        raise Conflict("The org has just been destroyed.")
    if Hold.objects.exists():
        raise Conflict(ON_HOLD)


def _delete(access: Access) -> None:
    remove_all_on_commit(access)
    delete_org(access)
    drop_indexes([access.org.id])


def _record(access: Access) -> None:
    export_everyone(access, "The whole org was exported.")
    note_exported(access, Memory.objects.all())
    journal(access, "org.exported", {})


class _Dump:
    def __init__(self, org: Org, *, with_secrets: bool) -> None:
        self._with_secrets = with_secrets
        self._stream, self._digests = scratch_file(), dict[str, str]()
        self._folder = file_stem(org.slug)
        # A memory's own id counts every org's writes, so it travels as its place in this list.
        self._memory_ids = list(Memory.objects.order_by("id").values_list("id", flat=True))
        accounts = Account.objects.filter(id__in=Person.objects.values("account"))
        with tarfile.open(fileobj=self._stream, mode="w:gz", compresslevel=6) as self._tarball:
            self._add_list(
                tenant.ACCOUNTS,
                ({"id": str(a.id), "email": a.email, "name": a.name} for a in accounts),
            )
            for model in tenant.tables():
                self._add_table(model)
            manifest = {
                "format": tenant.FORMAT,
                "version": tenant.VERSION,
                "exported": timezone.now().isoformat(),
                "org": dump_row(Org.objects.get(id=org.id), lambda _, v: v, without=("quota",)),
                "sha256": self._digests,
            }
            self._add(tenant.MANIFEST, BytesIO(encoded(manifest, indent=2)))

    def outgoing(self, stem: str, password: str | None) -> Outgoing:
        if password is None:
            return Outgoing(f"{stem}.tar.gz", rewound(self._stream))
        sealed = Secret(password).encrypted(rewound(self._stream), mark=tenant.ENCRYPTED_MARK)
        return Outgoing(f"{stem}.tar.gz.enc", sealed)

    def read_back(self, path: Path, password: str | None) -> None:
        found = {}
        with path.open("rb") as file:
            file.seek(len(tenant.ENCRYPTED_MARK) if password else 0)
            plain = Secret(password).decrypted(file) if password else file
            with tarfile.open(fileobj=plain, mode="r|gz") as tarball:
                for info in tarball:
                    content = cast(Any, tarball.extractfile(info))
                    found[info.name.partition("/")[2]] = file_digest(content, "sha256").hexdigest()
        if found != self._digests:
            raise tarfile.ReadError

    def _add_table(self, model: type[Model]) -> None:
        rows = model._default_manager.order_by("pk")
        if model is Job:
            # An import encrypts every row, and could not open that job's place in them.
            rows = rows.exclude(kind__in=[*Transfer.Kind.values, ENCRYPT_JOB])
        found = counted(
            rows.iterator(1 if model in {Segment, MediaFile} else 1000),
            f"Writing {model._meta.db_table}",
        )
        if model is MediaFile:
            found = map(_with_content, found)
        if model is Archive:
            found = map(for_export, cast(Any, found))
        self._add_list(tenant.member_of(model), (dump_row(row, self._translated) for row in found))

    def _translated(self, field: "Field[Any, Any]", value: Any) -> Any:
        if target_of(field) is Memory or field.name in CURSORS:
            return bisect_right(self._memory_ids, value)
        if (purpose := purpose_of(field)) is None:
            return value
        # An archive's key opens only a copy of a soul, and without it that copy would be lost.
        is_kept = self._with_secrets or field.model is Archive
        return unseal(bytes(value), master_key(purpose)) if is_kept else None

    def _add_list(self, name: str, rows: Iterable[object]) -> None:
        with scratch_file() as content:
            write_list(content, rows)
            self._add(name, content)

    def _add(self, name: str, content: IO[bytes]) -> None:
        info = tarfile.TarInfo(f"{self._folder}/{name}")
        info.size, info.mode, info.mtime = size_of(content), 0o600, int(timezone.now().timestamp())
        self._digests[name] = digest_of(content)
        self._tarball.addfile(info, content)


def _with_content(file: Any) -> Any:
    """The server that imports it may have another bucket, or none."""
    file.content, file.object_id, file.key = content_of(file), None, None
    return file
