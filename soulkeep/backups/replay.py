"""Carrying out the entries of the erasure list that this database has not.

Each step passes over what is already gone, so a replay that was cut short can be run again.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.apps import apps
from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet

from governance.copies.models import Archive
from governance.erasure.companies import close_company, erase_some_of_company, lock_company_to_erase
from governance.erasure.erasure import Erasure, random_id_of, redaction_again
from governance.erasure.people import close_person, erase_some_of, lock_to_erase
from governance.services.policy import release_hold
from governance.services.souls import remove_soul
from memory.media.storage import remove_all_on_commit
from memory.models import Memory, Space, Trace
from memory.redacting import texts_of
from orgs import erasure_list
from orgs.access import Access, in_org
from orgs.encryption import lifecycle
from orgs.erasure_list import Entry, Erased, Redacted
from orgs.models import Company, Hold, Job, ListedErasure, Org, Person
from orgs.services.companies import ERASE_COMPANY_JOB
from orgs.services.erasure_list import listed_since, replaying, sentence_digester
from orgs.services.jobs import enqueue, open_job
from orgs.services.members import ERASE_JOB, end_membership
from orgs.services.orgs import delete_org, lock_org
from orgs.tenancy import lock_org_exclusively, org_transaction
from soulkeep.backups.key_backups import destroy_listed_keys
from soulkeep.jobs import JOBS
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Conflict
from soulkeep.lib.progress import Progress, advance
from soulkeep.portability.services.archives import destroy_key
from soulkeep.portability.services.transfers import drop_waiting_imports
from soulkeep.runtime import org_keys
from souls.models import Relationship, Soul
from workers.foreground import run_until_settled

# What to do with an erasure that was listed, but is not known to have been committed.
Unconfirmed = Literal["erase", "keep"]


class Replayed(NamedTuple):
    erasures: int
    people_on_hold: int


def check_list(org_ids: Collection[UUID], unconfirmed: Unconfirmed | None) -> None:
    """Refuse a list that could not be replayed, while nothing has changed yet."""
    ours = [entry for entry in erasure_list.entries() if entry.read().org in org_ids]
    doubtful = [entry for entry in ours if not entry.is_confirmed]
    if doubtful and unconfirmed is None:
        raise Conflict(
            f"Erasures that were asked for but never acknowledged, so that they may or may not "
            f"have happened: {len(doubtful)}, the last in {doubtful[-1].path}; choose with "
            "`--unconfirmed erase` or `--unconfirmed keep`."
        )


def replay(unconfirmed: Unconfirmed | None) -> Replayed:
    done = set(ListedErasure.objects.values_list("id", flat=True))
    wanted = [e for e in erasure_list.entries() if e.is_confirmed or unconfirmed == "erase"]
    outstanding = [entry for entry in wanted if entry.id not in done]
    destroy_listed_keys(even_unconfirmed=unconfirmed == "erase")
    with replaying():
        count = _remove_keyless_orgs()  # First: nothing can be done in one.
        for number, entry in enumerate(outstanding):
            advance(Progress("Replaying erasures", number, len(outstanding)))
            count += _replay(entry)
        count += sum(map(_erase_keyless, Org.objects.all()))
    # Outside `replaying`: these never finished anywhere, so holds still bind them.
    return Replayed(count, sum(map(_finish_erasing, Org.objects.all())))


def replay_on_import(access: Access, exported_at: datetime) -> int:
    """For an org from its export, which is imported to undo the deletion of it or of a soul."""
    wholes: dict[str, object] = {"deleted_soul": None, "is_org_destroyed": False, "keys": []}
    listed = [erased.model_copy(update=wholes) for erased in listed_since(access, exported_at)]
    outstanding = [erased for erased in listed if not erased.is_empty]
    with replaying():
        for erased in outstanding:
            _carry_out(access, erased)
    return len(outstanding)


def _remove_keyless_orgs() -> int:
    destroyed = [org for org in Org.objects.all() if org_keys.is_destroyed(org)]
    for org in destroyed:
        _remove_wholes(Access.operator(org), Erased(org=org.id, is_org_destroyed=True))
    return len(destroyed)


def _erase_keyless(org: Org) -> int:
    """A destroyed key is proof of an erasure, even if the list has been lost."""
    count = 0
    for model, field in [
        (Soul, "deleted_soul"),
        (Person, "erased_person"),
        (Company, "erased_company"),
    ]:
        for holder_id in _keyless(org, model):
            _carry_out(
                Access.operator(org), Erased.model_validate({"org": org.id, field: holder_id})
            )
            count += 1
    if spaces := _keyless(org, Space):
        _carry_out(Access.operator(org), Erased(org=org.id, rows={Space._meta.label: spaces}))
    return count + len(spaces)


def _keyless(org: Org, model: type[Model]) -> list[UUID]:
    with org_transaction(org.id):
        ids = model._default_manager.values_list("pk", flat=True)
        return [each for each in ids if lifecycle.is_destroyed(org.id, each)]


def _replay(entry: Entry) -> bool:
    erased = entry.read()
    if org := Org.objects.filter(id=erased.org).first():
        _carry_out(Access.operator(org), erased)
    ListedErasure.objects.get_or_create(id=entry.id, defaults={"listed_at": entry.listed_at})
    return org is not None


def _carry_out(access: Access, erased: Erased) -> None:
    drop_waiting_imports(access)
    _redact(access, erased.redacted)
    _erase_contents(access, erased)
    if person_id := erased.closed_person or erased.erased_person:
        _close(access, person_id, erased.redacts_mentions)
    if erased.erased_person:
        _erase_person(access, erased.erased_person)
    if company_id := erased.closed_company or erased.erased_company:
        _close_company(access, company_id)
    while erased.erased_company and _erase_company_slice(access, erased.erased_company):
        continue
    _remove_wholes(access, erased)


@in_org
def _redact(access: Access, listed: list[Redacted]) -> None:
    if not listed:
        return
    digest, cuts = sentence_digester(access), {each.memory: each for each in listed}
    sentences = {
        memory.id: cuts[memory.public_id].found_in(texts_of(memory), digest)
        for chunk in chunks(cuts)
        for memory in Memory.objects.filter(public_id__in=chunk)
    }
    redaction_again(access, sentences).carry_out()


@in_org
def _erase_contents(access: Access, erased: Erased) -> None:
    rows = {apps.get_model(label): ids for label, ids in erased.rows.items()}
    listed = [Q(public_id__in=ids) for ids in chunks(erased.memories)]
    listed.append(Q(space__in=rows.get(Space, [])))  # No memory may go without its chain saying so.
    erasure = Erasure(
        access,
        memories=[i for q in listed for i in Memory.objects.filter(q).values_list("id", flat=True)],
        traces=rows.pop(Trace, []),
        with_earlier_versions=False,  # Those that went with them are listed too.
    )
    for model, ids in rows.items():
        for chunk in chunks(ids):
            erasure.rows(model.objects.filter(id__in=chunk))
    for name, ids in erased.reasons.items():
        label, _, field = name.rpartition(".")
        model = apps.get_model(label)
        erasure.blank(model.objects.filter(**{f"{random_id_of(model)}__in": ids}), field, bool)
    for sentences in erased.sentences:
        if Soul.objects.filter(id=sentences.soul).exists():
            erasure.of_soul(sentences.soul).listed(sentences, sentence_digester(access))
    if person_id := erased.vacated_person:
        for held in Relationship.objects.filter(person=person_id).order_by("soul"):
            erasure.of_soul(held.soul_id).core_text(bool, person_id)
        erasure.empty_spaces(person_id, _emptied_spaces(person_id))
    erasure.carry_out()


def _emptied_spaces(person_id: UUID) -> QuerySet[Space]:
    """One that a merge had poured into another is not listed, though all that it held is."""
    spaces = Space.objects.filter(owner=person_id)
    for model in (Memory, Trace):
        spaces = spaces.filter(~Exists(model.objects.filter(space=OuterRef("id"))))
    return spaces


@in_org
def _close(access: Access, person_id: UUID, redacts_mentions: bool) -> None:
    """Even an org's only owner: the one who took over may have joined after the backup."""
    person = Person.objects.select_for_update().filter(id=person_id).first()
    if person is None or open_job(ERASE_JOB, person_id).exists():
        return
    enqueue(access, ERASE_JOB, person_id)
    if person.is_member:
        end_membership(access, person)
    close_person(access, person, redact_mentions=redacts_mentions)


def _erase_person(access: Access, person_id: UUID) -> None:
    result: dict[str, Any] = {}
    while True:
        with org_transaction(access.org.id):
            if (person := lock_to_erase(access, person_id)) is None:
                return
            for hold in Hold.objects.filter(person=person):  # Or they could not have been erased.
                release_hold(access, hold.id)
            result = erase_some_of(access, person, result)
            open_job(ERASE_JOB, person_id).update(result=result)


@in_org
def _close_company(access: Access, company_id: UUID) -> None:
    company = lock_company_to_erase(access, company_id)
    if company and not open_job(ERASE_COMPANY_JOB, company_id).exists():
        close_company(access, company)


@in_org
def _erase_company_slice(access: Access, company_id: UUID) -> bool:
    if (company := lock_company_to_erase(access, company_id)) is None:
        return False
    for hold in Hold.objects.filter(company=company):  # Or it could not have been erased.
        release_hold(access, hold.id)
    return erase_some_of_company(access, company)


@in_org
def _remove_wholes(access: Access, erased: Erased) -> None:
    lock_org(access)
    if erased.revoked_archive:
        for archive in Archive.objects.filter(id=erased.revoked_archive, revoked_at=None):
            destroy_key(access, archive)
    if erased.deleted_soul:
        for soul in Soul.objects.filter(id=erased.deleted_soul):
            remove_soul(access, soul)
    if erased.is_org_destroyed:
        lock_org_exclusively(access.org.id)
        remove_all_on_commit(access)
        delete_org(access)


def _finish_erasing(org: Org) -> int:
    """Returns how many must wait. No worker is running, so a lease from the backup is void."""
    access = Access.operator(org)
    with org_transaction(org.id):
        waiting = Job.objects.filter(kind__in=[ERASE_JOB, ERASE_COMPANY_JOB], finished_at=None)
        job_ids = list(waiting.values_list("id", flat=True))
        waiting.update(due_at=F("created_at"))
    return sum(
        run_until_settled(JOBS, access, job_id).status != Job.Status.DONE for job_id in job_ids
    )
