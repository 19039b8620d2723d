"""Restoring an org from its export. Every id stays as it was, so every record still verifies."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any, Literal
from uuid import UUID

from django.db.models import Field, Model

from governance.selectors.verification import verify_org, verify_soul
from memory.models import Memory, Space
from memory.services.rebuilding import follow_embedder
from memory.services.vectors import mark_unembedded, request_embedding
from memory.services.words import index_words
from orgs.access import Access
from orgs.models import Account, AccountOrg, DueJob, Job, Org, Person
from orgs.schemas import NewMember
from orgs.selectors.orgs import slug_of
from orgs.selectors.people import IS_MEMBER
from orgs.services.members import vouched_account
from orgs.services.records import journal
from soulkeep.lib.chunks import chunks
from soulkeep.lib.crypto import master_key, seal
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.files import digest_of
from soulkeep.lib.prepared import insert
from soulkeep.lib.progress import counted
from soulkeep.portability import tenant
from soulkeep.portability.files.containers import Members
from soulkeep.portability.files.jsonstream import pieces
from soulkeep.portability.formats.shapes import FileShape, parse_json
from soulkeep.portability.learnt import CURSORS, target_of
from soulkeep.portability.rows import load_row
from soulkeep.portability.schemas import OrgImport
from soulkeep.portability.sealed import purpose_of
from soulkeep.portability.services.loading import AT_ONCE
from soulkeep.portability.translating import LINKS
from souls.models import Segment, Soul


class OrgManifest(FileShape):
    format: Literal["soulkeep-org"]
    version: int
    org: dict[str, Any]
    sha256: dict[str, str]


class Restoring:
    def __init__(self, members: Members, asked: OrgImport) -> None:
        self._members, self._asked = members, asked
        manifest = OrgManifest.read(
            parse_json(members.read(tenant.MANIFEST), tenant.MANIFEST), tenant.MANIFEST
        )
        known = {tenant.ACCOUNTS, *map(tenant.member_of, tenant.tables())}
        if manifest.version > tenant.VERSION or manifest.sha256.keys() - known:
            raise Invalid.field(
                "file", "Was written by a newer release; upgrade this server first."
            )
        for name in sorted(manifest.sha256.keys() | (members.keys() & known)):
            if name not in members or self._digest(name) != manifest.sha256.get(name):
                raise Invalid.field("file", f"{name} is missing, or has been changed.")
        self.org = load_row(Org, manifest.org, None, lambda _, value: value)
        self.org.quota = {}  # It is for this server's operator to set, never for a file.
        if asked.name:
            self.org.name, self.org.slug = asked.name, slug_of(asked.name)
        self.warnings = ["Passwords do not travel; give members a link with `soulkeep user link`."]
        self._accounts: dict[str, UUID] = {}
        self._memory_ids = [0]  # By place in the file, from 1.
        self.events = 0

    def store(self, access: Access) -> None:
        if Org.objects.filter(id=self.org.id).exists():
            raise Conflict("This org is already on this server.")
        if Org.objects.filter(slug=self.org.slug).exists():
            raise Conflict(
                f"There is already an org named {self.org.name}; give it another `name`."
            )
        self.org.save(force_insert=True)
        for row in self._rows(tenant.ACCOUNTS):
            new = NewMember.of(email=row.get("email"), name=row.get("name") or None)
            self._accounts[row.get("id")] = vouched_account(access, new).id
        for model in tenant.tables():
            if model is Memory:
                self._store_memories(access)
            else:
                for rows in chunks(self._loaded(model), 1 if model is Segment else AT_ONCE):
                    insert(rows)
        self._verify(access)
        self._resume(access)

    def _digest(self, name: str) -> str:
        with self._members.reading(name) as stream:
            return digest_of(stream)

    def _rows(self, name: str) -> Iterator[Any]:
        if name in self._members:  # A table that is newer than the file is empty.
            with self._members.reading(name) as stream:
                found = pieces(stream, name, is_limited=False)
                yield from (piece.value for piece in counted(found, f"Restoring {name}"))

    def _loaded(self, model: type[Model]) -> Iterator[Any]:
        for data in self._rows(tenant.member_of(model)):
            if model is Space:  # Indexing counts them again.
                data |= {"memory_count": 0, "term_count": 0}
            yield load_row(model, data, self.org.id, self._translated)

    def _translated(self, field: "Field[Any, Any]", value: Any) -> Any:
        if field.model is Memory and field.name in {"id", *LINKS}:
            return value
        if target_of(field) is Memory or field.name in CURSORS:
            return self._memory_ids[value]
        if field.related_model is Account:
            return self._accounts[value]
        purpose = purpose_of(field)
        return seal(b64decode(value), master_key(purpose)) if purpose else value

    def _store_memories(self, access: Access) -> None:
        """Links come last, since one may lead to a later memory."""
        spaces, links = Space.objects.in_bulk(), {}
        for memories in chunks(self._loaded(Memory), AT_ONCE):
            for memory in memories:
                if found := {
                    f"{n}_id": place for n in LINKS if (place := getattr(memory, f"{n}_id"))
                }:
                    links[memory.id] = found
                memory.origin = memory.replaces = memory.overtaken_by = None
            insert(memories)
            self._memory_ids += [memory.id for memory in memories]
            for memory in memories:
                memory.space = spaces[memory.space_id]
            index_words(access, memories)
            mark_unembedded(memories)
        for place, found in counted(links.items(), "Linking memories", len(links)):
            linked = {name: self._memory_ids[other] for name, other in found.items()}
            Memory.objects.filter(id=self._memory_ids[place]).update(**linked)

    def _verify(self, access: Access) -> None:
        verdict = verify_org(access)
        self.events = verdict.length
        faults = [f"the journal: {verdict.first_failure.reason}"] if verdict.first_failure else []
        faults += verdict.discrepancies
        for soul_id in counted(Soul.objects.values_list("id", flat=True), "Verifying souls"):
            result = verify_soul(access, str(soul_id))
            # A tampered chain that an admin once accepted is no fault of this file.
            accepted = [s.first_failure for s in result.segments if s.is_intact]
            if result.first_failure and result.first_failure not in accepted:
                faults.append(f"soul {soul_id}: {result.first_failure.reason}")
        if faults and not self._asked.accept_tampered:
            raise Invalid.field(
                "file",
                f"Its records do not verify ({faults[0]}). To import it all the same, set "
                "`accept_tampered`.",
            )
        self.warnings += [f"Does not verify: {fault}" for fault in faults[:20]]

    def _resume(self, access: Access) -> None:
        accounts = Person.objects.filter(IS_MEMBER).values_list("account", flat=True)
        insert([AccountOrg(account_id=account, org=self.org) for account in accounts])
        waiting = Job.objects.filter(finished_at=None)
        insert([DueJob(job=job, org=self.org, due_at=job.due_at) for job in waiting])
        follow_embedder(access)
        for soul_id in Soul.objects.order_by("id").values_list("id", flat=True):
            request_embedding(access, soul_id)
        journal(access, "org.imported", {"format": tenant.FORMAT, "org_name": self.org.name})
