"""Importing a soul, from any format: all of it or nothing. A dry run does it, and rolls back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db import DataError, IntegrityError, transaction
from django.utils import timezone

from governance.approvers import needs_second_approver
from memory.facts.mending import request_rereading
from memory.facts.waiting import resume_reading
from memory.learning.services.briefs import store_brief
from memory.models import Attachment
from memory.selectors.usage import count_stored
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.scopes import WHOLE_ORG, Level, placed_in
from orgs.selectors.scopes import access_scope
from orgs.services.erasure_list import sentence_digester
from orgs.services.quotas import check_quota
from orgs.services.records import journal
from orgs.services.scopes import journal_nodes
from orgs.signing import IMPORTED
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.uploads import Incoming
from soulkeep.portability import translating
from soulkeep.portability.files import stamps
from soulkeep.portability.files.containers import Members
from soulkeep.portability.formats.marks import company_among
from soulkeep.portability.formats.reading import SoulFile
from soulkeep.portability.formats.recognising import recognise
from soulkeep.portability.formats.soul import HISTORY
from soulkeep.portability.schemas import ImportedSoul, SoulImport
from soulkeep.portability.services import attaching, continuing
from soulkeep.portability.services.addresses import Addresses, People, are_scopes
from soulkeep.portability.services.erasing_again import ErasedSince
from soulkeep.portability.services.history import store_history
from soulkeep.portability.services.loading import Loading
from souls import traits
from souls.dna import Dna
from souls.models import ROOT_ROLE, Relationship, Soul, TrustChain
from souls.selectors.evolution import current_value
from souls.selectors.souls import free_name, is_name_taken
from souls.services.birth import insert_soul, unused_did
from souls.services.chain import signed_humans
from souls.services.proposals import propose_setting

Source = TypeVar("Source")

TAKEN = "A soul with this DID is already here. To import it as a copy, under a new DID, set `copy`."


def import_soul(
    access: Access,
    source: Incoming | Members | None,
    asked: SoulImport,
    *,
    as_root: bool = False,
    is_archive: bool = False,
) -> ImportedSoul:
    access.require_admin("import souls")
    is_returning = is_archive or (
        isinstance(source, Incoming) and stamps.is_stamped(source.stream, sentence_digester(access))
    )
    found = recognise(required(source), asked.password)
    file = SoulFile(found.members, access.org, zone=asked.time_zone, is_returning=is_returning)
    file.warnings += found.warnings
    continuing.check_chain(file, accept_tampered=asked.accept_tampered)
    _check_place(access, file, asked)
    file.read_entries()
    check_quota(access, "memories", len(file.entries), count_stored)
    with org_transaction(access.org.id), refusing_damage(), transaction.atomic():
        report = _store(access, file, asked, found.format, as_root=as_root)
        transaction.set_rollback(asked.dry_run)
    return (
        report.model_copy(update={"id": None, "attachment_id": None}) if asked.dry_run else report
    )


def required(source: Source | None) -> Source:
    if source is None:
        raise Invalid.field("file", "This field is required; send it as multipart/form-data.")
    return source


@contextmanager
def refusing_damage() -> Iterator[None]:
    """For rows that our own releases wrote, and that only the database checks."""
    try:
        yield
    except (DataError, IntegrityError, ObjectDoesNotExist, ValidationError) as error:
        # Its message would quote the row.
        rule = getattr(getattr(error.__cause__, "diag", None), "constraint_name", None)
        if rule == "soul_did":
            raise Conflict(TAKEN) from None
        raise Invalid.field(
            "file", f"Holds rows that cannot be stored ({rule or 'a bad value'})."
        ) from None


@in_org
def _check_place(access: Access, file: SoulFile, asked: SoulImport) -> None:
    if asked.scope:
        access_scope(access, asked.scope, need=Level.WRITE)
    if not asked.copy_ and Soul.objects.filter(did=file.document.identity.did).exists():
        raise Conflict(TAKEN)


def _store(
    access: Access, file: SoulFile, asked: SoulImport, format_name: str, *, as_root: bool
) -> ImportedSoul:
    erased, history = ErasedSince(access, file), file.history()
    # Given to other people or another scope, a memory is new to them.
    origin = (
        Origin.RETURN if file.is_returning and not (asked.users or asked.scope) else Origin.IMPORT
    )
    soul = _soul(access, file, asked, as_root=as_root)
    if history:
        soul.version, soul.features = history["version"], history["features"]
    identity = erased.without_sentences(_withhold_identity(access, soul))
    signed = insert_soul(access, soul, "imported", file.screen)
    if file.mark.brief:
        store_brief(soul, file.mark.brief)
    chain, segments = continuing.take_chain(access, soul, file)
    people = People(access, asked.users, erased, origin)
    addresses = Addresses(access, soul, people, file.mark.scope)
    with Writing(access, soul, IMPORTED, segments=segments, **signed) as writing:
        loading = Loading(writing, file, people, addresses, origin)
        loading.load()
        interactions = soul.interaction_count + attaching.store_bonds(soul, file, people)
        attaching.store_mutations(access, soul, file, people, loading.public_id)
        attachment = attaching.attach(access, soul, file, people, interactions=interactions)
        writing.signed |= signed_humans(Relationship.objects.filter(soul=soul).exclude(human=""))
    if history:
        store_history(soul, history, loading, without=erased.rows)
    if identity:
        propose_setting(access, soul, traits.IDENTITY, identity, "It was imported from a file.")
    erased.erase_from(soul)
    if attachment and not Attachment.objects.filter(id=attachment.id).exists():
        attachment = None
    request_rereading(access, again=True)
    resume_reading(access)
    journal_nodes(access, addresses.added_nodes)
    named = {"soul": str(soul.id)}
    told = {"format": format_name, "memories": len(file.entries), "chain_is_valid": chain.valid}
    cause = journal(access, IMPORTED, named | told, scope=soul.scopes)
    if not as_root:
        journal(access, "agent.spawned", named, scope=soul.scopes, cause=cause)
    if soul.lifecycle == Soul.Lifecycle.RETIRED and not as_root:
        TrustChain.objects.filter(soul=soul).update(soul_is_retired=True)
        journal(access, "agent.retired", named, scope=soul.scopes, cause=cause)

    notes = {
        (
            "Its core memory's `human` text is shown to all who use it; edit it if it is personal."
        ): soul.human and not file.is_ours,
        (
            f"Its chain does not verify ({chain.first_failure and chain.first_failure.reason}), "
            "and verifying the soul will always say so."
        ): not chain.valid,
        (
            "Its chain stays as it is, and new entries go into another segment, under a new key."
        ): chain.valid and chain.length and not chain.is_continued,
        (
            "Its graph, self-model, skills and evaluations may name people, so only admins see "
            "them until one has reviewed them."
        ): attachment and attachment.is_held,
        (
            "Scopes that were created: "
            f"{', '.join(node.name for node in addresses.added_nodes[:20])}."
        ): addresses.added_nodes,
        (
            "Its versions, gate, schedules and heartbeat come back only from an unchanged file, "
            "in the org that made it."
        ): HISTORY in file.members and not history,
        f"Memories that wait for review: {writing.waiting:,}.": writing.waiting,
        "Its identity waits for a second approver; until then it has only its name.": identity,
        f"Another soul has its name, so it is called {soul.name}.": not asked.name
        and soul.name != file.document.identity.name,
    }
    return ImportedSoul.of(
        soul,
        imported=dict(sorted((file.layers - erased.layers).items())),
        people=len(people.ids) - bool(erased.people),
        warnings=[
            *erased.warnings(),
            *file.warnings,
            *file.screen.warnings,
            *_placings(file, soul),
            *people.warnings(),
            *filter(notes.get, notes),
        ],
        dry_run=asked.dry_run,
        format=format_name,
        time_zone=str(file.zone),
        chain=chain,
        attachment_id=attachment and attachment.id,
    )


def _soul(access: Access, file: SoulFile, asked: SoulImport, *, as_root: bool) -> Soul:
    soul, mark = translating.soul_of(file.document, file.core, timezone.now()), file.mark
    soul.org, soul.human = access.org, "" if file.only_owner else soul.human
    if asked.copy_ and is_name_taken(soul.name):
        soul.name = f"{soul.name[:183]} (copy)"
    soul.name = asked.name or (soul.name if as_root else free_name(access, soul.name))
    if as_root:
        soul.role, soul.did = ROOT_ROLE, access.org.root_did
    elif asked.copy_ or not soul.did:
        soul.did = unused_did(asked.name or file.document.identity.name)
    marked = mark.model_dump(
        include={"template", "skills", "axioms", "seed_domains", "valence", "human"},
        exclude_none=True,
    )
    for name, value in (marked | placed_in([asked.scope or mark.scope or WHOLE_ORG])).items():
        setattr(soul, name, value)
    return soul


def _withhold_identity(access: Access, soul: Soul) -> traits.Snapshot | None:
    """A file can be edited, so it must not be a way round the approver. Returns what it said."""
    if (
        soul.is_root
        or soul.lifecycle == Soul.Lifecycle.RETIRED
        or not needs_second_approver(access)
    ):
        return None
    stated = current_value(soul, traits.IDENTITY, None)
    blank = Soul(dna=Dna.of(personality={}, communication={}, biorhythms={}).model_dump())
    for field in traits.IDENTITY_FIELDS:
        setattr(soul, field, getattr(blank, field))
    return None if stated == current_value(soul, traits.IDENTITY, None) else stated


def _placings(file: SoulFile, soul: Soul) -> Iterator[str]:
    ownerless = {
        at: count
        for at, count in file.addresses.items()
        if not (at.user_id or company_among(at.scopes))
    }
    if count := sum(count for at, count in ownerless.items() if not at.scopes):
        yield (
            f"Ownerless entries, now shared with the soul's own scope, {soul.scope}: {count:,}. "
            "Those marked `bonded` are served to admins, and to people once they have talked to it."
        )
    if count := sum(count for at, count in ownerless.items() if not are_scopes(at.scopes)):
        yield f"Entries whose scope is not valid here, and which only admins can see: {count:,}."
