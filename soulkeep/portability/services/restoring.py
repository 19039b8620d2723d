"""Restoring an org from its export. Every id stays as it was, so every record still verifies."""

import secrets
from base64 import b64decode
from collections.abc import Iterator
from typing import Any, Literal
from uuid import UUID

from django.db.models import Field, Model
from django.utils import timezone

from governance.changes import redact_soul
from governance.copies.archive_keys import wrap_imported
from governance.copies.models import Archive
from governance.models import Checkpoint
from governance.selectors.verification import verify_org, verify_soul
from governance.services.marks import request_missing_marks
from memory.agency.services.task_upkeep import stop_restored_tasks
from memory.channels import sealing
from memory.channels.models import NO_CREDENTIALS, Arrival, Channel, Reply
from memory.facts.mending import request_rereading
from memory.facts.waiting import resume_reading
from memory.media.storage import request_moves
from memory.models import MediaFile, Memory, Space
from memory.services.rebuilding import follow_embedder
from memory.services.vectors import request_embedding
from memory.write import Restoring, link_imported
from orgs.access import Access
from orgs.encryption.queries import load_key_parents
from orgs.models import (
    Account,
    AccountOrg,
    DueJob,
    Job,
    Journal,
    JournalEntry,
    Org,
    Person,
    Record,
    SigningKey,
    Webhook,
)
from orgs.schemas import NewMember
from orgs.screening import Screen
from orgs.selectors.orgs import slug_of
from orgs.selectors.people import IS_MEMBER
from orgs.selectors.records import PUBLIC_ONLY, SEEDS
from orgs.services.data_keys import create_org_key
from orgs.services.members import vouched_account
from orgs.services.records import journal, replace_lost_key
from orgs.services.webhooks import SECRETS
from soulkeep.backups.replay import replay_on_import
from soulkeep.lib.chunks import chunks
from soulkeep.lib.crypto import master_key, seal
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.files import digest_of
from soulkeep.lib.prepared import insert
from soulkeep.lib.progress import counted
from soulkeep.portability import tenant
from soulkeep.portability.files.containers import Members
from soulkeep.portability.files.jsonstream import pieces
from soulkeep.portability.formats.screening import screen_row
from soulkeep.portability.formats.shapes import FileShape, parse_json
from soulkeep.portability.learnt import CURSORS, target_of
from soulkeep.portability.rows import load_row
from soulkeep.portability.schemas import OrgImport
from soulkeep.portability.sealed import purpose_of
from soulkeep.portability.services.loading import AT_ONCE
from soulkeep.portability.translating import LINKS
from souls.models import Relationship, Segment, Soul, SoulVersion, TrustChain
from souls.services.birth import restore_souls
from souls.services.chain import sign_on_chain

# Changing one of these as it is read would break its record, so its gate redacts it.
_SIGNED = (Memory, Soul, SoulVersion, Relationship, Record, Checkpoint)


class OrgManifest(FileShape):
    format: Literal["soulkeep-org"]
    version: int
    org: dict[str, Any]
    sha256: dict[str, str]


class OrgRestore:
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
        if asked.secrets:
            self.org.policy |= {"secrets": asked.secrets}
        self._screen = Screen.of(self.org) if asked.secrets else Screen.lenient(self.org)
        self._lacks_keys = False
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
        self._screen.row(self.org)
        create_org_key(self.org)
        self.org.save(force_insert=True)
        for row in self._rows(tenant.ACCOUNTS):
            name = self._screen.value(row.get("name"), tenant.ACCOUNTS)
            new = NewMember.of(email=row.get("email"), name=name or None)
            self._accounts[row.get("id")] = vouched_account(access, new).id
        memories = Restoring(access, self._screen)
        for model in tenant.tables():
            if model is Memory:
                self._store_memories(memories)
            else:
                for rows in chunks(
                    self._loaded(model), 1 if model in {Segment, MediaFile} else AT_ONCE
                ):
                    if model is Soul:
                        restore_souls(rows)
                    else:  # Two skills, say, may have become one by being redacted.
                        load_key_parents(rows)
                        insert(rows, ignore_conflicts=bool(self._screen.redactions))
        last_entry_at = JournalEntry.objects.latest("seq").timestamp
        if self._lacks_keys:
            self._replace_keys(access)
        memories.finish()
        self._verify(access)
        for soul in Soul.objects.order_by("id"):
            redact_soul(access, soul, self._screen)
        self.warnings += self._screen.warnings
        self._resume(access)
        count = replay_on_import(access, last_entry_at)
        self.warnings += [f"Erasures since it was made, carried out again: {count:,}."] * (
            count > 0
        )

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
                data |= {"memory_count": 0}
            row = load_row(model, data, self.org.id, self._translated)
            self._stand_in_for_secret(row)
            if isinstance(row, Archive):
                wrap_imported(row)
            if not isinstance(row, _SIGNED):
                screen_row(self._screen, row, tenant.member_of(model))
            yield row

    def _stand_in_for_secret(self, row: Model) -> None:
        """An export with no password leaves them out."""
        if isinstance(row, SigningKey) and row.sealed_seed is None:
            row.sealed_seed = seal(PUBLIC_ONLY + row.public_key.encode(), master_key(SEEDS))
            self._lacks_keys = True
        elif isinstance(row, Webhook) and row.sealed_secret is None:
            row.sealed_secret = seal(secrets.token_bytes(32), master_key(SECRETS))
        elif isinstance(row, Channel) and row.sealed_credentials is None:
            row.sealed_credentials, row.problem = sealing.sealed({}), NO_CREDENTIALS
        elif isinstance(row, Arrival | Reply) and row.sealed_content is None:
            row.done_at = row.done_at or timezone.now()

    def _replace_keys(self, access: Access) -> None:
        """The old public keys stay registered, so that what they signed still verifies."""
        for chain in TrustChain.objects.select_related("soul").order_by("soul"):
            sign_on_chain(
                access, chain.soul, "key.replaced", {"public_key": replace_lost_key(chain)}
            )
        journal(access, "key.replaced", {"public_key": replace_lost_key(Journal.objects.get())})
        self.warnings.append(
            "It had no password, and so no secrets: the org and its souls have new signing keys. "
            "Add any webhook again, and give the language model and any channel their keys."
        )

    def _translated(self, field: "Field[Any, Any]", value: Any) -> Any:
        if field.model is Memory and field.name in {"id", *LINKS}:
            return value
        if target_of(field) is Memory or field.name in CURSORS:
            return self._memory_ids[value]
        if field.related_model is Account:
            return self._accounts[value]
        purpose = purpose_of(field)
        return seal(b64decode(value), master_key(purpose)) if purpose else value

    def _store_memories(self, restoring: Restoring) -> None:
        """Links come last, since one may lead to a later memory."""
        spaces, links = Space.objects.in_bulk(), {}
        for memories in chunks(self._loaded(Memory), AT_ONCE):
            for memory in memories:
                if found := {
                    f"{n}_id": place for n in LINKS if (place := getattr(memory, f"{n}_id"))
                }:
                    links[memory.id] = found
                memory.origin = memory.replaces = memory.overtaken_by = memory.exchange = None
                memory.space = spaces[memory.space_id]
            restoring.add(memories)
            self._memory_ids += [memory.id for memory in memories]
        ids = self._memory_ids
        link_imported(
            {
                ids[place]: {name: ids[to] for name, to in found.items()}
                for place, found in links.items()
            }
        )

    def _verify(self, access: Access) -> None:
        verdict = verify_org(access)
        self.events = verdict.length - self._lacks_keys  # Less the entry that replaced them.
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
        request_missing_marks(access)
        request_rereading(access)
        resume_reading(access)
        request_moves(access)
        for soul_id in Soul.objects.order_by("id").values_list("id", flat=True):
            request_embedding(access, soul_id)
        stop_restored_tasks(access)
        journal(access, "org.imported", {"format": tenant.FORMAT, "org_name": self.org.name})
