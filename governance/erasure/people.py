"""Erasing a whole person, across all souls, by a job that can stop and start again."""

from collections import Counter
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.erasure.corrections import answered_by, erasure_of_quotations, unsign
from governance.erasure.erasure import Erasure
from governance.erasure.mentions import erasure_of, find_mentions, names_of
from governance.erasure.participants import sweep
from governance.erasure.sweeps import Gone
from governance.peers.selectors import erasure_receipt
from memory.governing_schemas import Forgotten
from memory.models import Attachment, Item, Memory, Review, Space, Trace
from memory.selectors.forgetting import holding
from memory.selectors.oversight import on_hold
from memory.wording import Phrase
from orgs.access import Access, in_org
from orgs.locks import lock_for_erasure
from orgs.models import Job, Opening, Person
from orgs.selectors.oversight import ON_HOLD, is_on_hold, require_no_hold
from orgs.selectors.people import access_person
from orgs.selectors.records import latest_entry
from orgs.services.accounts import delete_account_if_unused
from orgs.services.data_keys import end_keys
from orgs.services.erasure_list import list_erasure, listed_names
from orgs.services.jobs import Postponed, enqueue, open_job
from orgs.services.members import ERASE_JOB, offboard_member
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Conflict

SLICE = 1000
HOLD_RETRY = timedelta(hours=1)
MOST_MENTIONS_LISTED = 1000
REQUESTED = "user.erasure_requested"


@in_org
def preview_erasure(access: Access, user_id: str) -> Forgotten:
    """Counts alone, and not by layer, so that it is no opening of their memory."""
    access.require_admin("erase a person")
    person = access_person(access, user_id)
    erasure = Erasure(
        access,
        memories=_memories_of(person).values_list("id", flat=True),
        traces=_traces_of(person).values_list("id", flat=True),
        is_preview=True,
    )
    erasure.attachments_of(person.id)
    answered = list(answered_by(person))
    quotations = erasure_of_quotations(access, answered, is_preview=True)
    lessons = {memory.id for memory in quotations.rewritten} - erasure.going
    counts = _adding({"memories": 0}, erasure, answers=len(answered), lessons=len(lessons))
    return Forgotten(
        applied=False,
        count=counts["memories"],
        layers={},
        also=counts.get("also", {}),
        is_held=erasure.is_held or quotations.is_held or is_on_hold(person),
        receipt=None,
    )


@in_org
def erase_person(access: Access, user_id: str, *, redact_mentions: bool = False) -> Job:
    """Close the person's memory and logins at once, and queue the rest."""
    access.require_admin("erase a person")
    lock_org(access)
    person = access_person(access, user_id)
    lock_for_erasure(access, person=person)
    require_no_hold(access, person)
    if _memories_of(person).filter(on_hold()).exists():
        raise Conflict(ON_HOLD)
    if redact_mentions:
        found = find_mentions(access, person, names_of(access, person))
        if erasure_of(access, found, is_preview=True).is_held:
            raise Conflict(ON_HOLD)
    enqueue(access, ERASE_JOB, person.id)
    if person.is_member:
        offboard_member(access, user_id)
    close_person(access, person, redact_mentions=redact_mentions)
    return open_job(ERASE_JOB, person.id).get()


@in_org
def close_person(access: Access, person: Person, *, redact_mentions: bool) -> None:
    Person.objects.filter(id=person.id, offboarded_at=None).update(offboarded_at=timezone.now())
    journal(access, REQUESTED, {"person": str(person.id), "redacts_mentions": redact_mentions})
    known_as = {person.user_id, *person.aliases.values_list("name", flat=True)}
    names = sorted(map(listed_names(access).person, known_as))
    for each in (person.id, *person.former_ids):  # A backup may have them as two people.
        list_erasure(access, closed_person=each, redacts_mentions=redact_mentions, names=names)


def erase_slice(access: Access, person_id: UUID) -> bool:
    try:
        with org_transaction(access.org.id):
            return _erase_slice(access, person_id)
    except Conflict as hold:
        raise Postponed(hold.detail, HOLD_RETRY) from None


def _erase_slice(access: Access, person_id: UUID) -> bool:
    if (person := lock_to_erase(access, person_id)) is None:
        return False
    require_no_hold(access, person)
    job = open_job(ERASE_JOB, person_id)
    result = erase_some_of(access, person, job.get().result or {})
    job.update(result=result)
    return "receipt" not in result


def lock_to_erase(access: Access, person_id: UUID) -> Person | None:
    """Under these locks nothing new is written about them, so the last slice really is the last."""
    lock_org(access)
    person = Person.objects.filter(id=person_id).first()
    lock_for_erasure(access, person=person)
    return person


def erase_some_of(access: Access, person: Person, so_far: dict[str, Any]) -> dict[str, Any]:
    """One slice. The counts that it returns have a `receipt` once the person is gone."""
    kept = ("memories", "redacted", "also")
    counts = {"memories": 0} | {name: so_far[name] for name in kept if name in so_far}
    memories = list(_memories_of(person).values_list("id", flat=True)[:SLICE])
    traces = list(_traces_of(person).values_list("id", flat=True)[:SLICE])
    if memories or traces:
        erasure = Erasure(access, memories=memories, traces=traces)
        erasure.carry_out()
        return _adding(counts, erasure)
    if answered := list(answered_by(person)[:SLICE]):
        erasure = erasure_of_quotations(access, answered)
        with erasure.carried_out():
            unsign(answered)
        return _adding(counts, erasure, answers=len(answered), lessons=len(erasure.rewritten))
    asked = latest_entry(REQUESTED, person.id)
    if asked and asked.payload.get("redacts_mentions"):
        counts["redacted"] = counts.get("redacted", 0) + (redacted := _redact_some(access, person))
        if redacted:
            return counts
    erasure = Erasure(access, spaces=Space.objects.filter(owner=person))
    # Whoever is adding any other row that refers to them finishes first, or finds them gone.
    list(Person.objects.filter(id=person.id).select_for_update())
    if _memories_of(person).exists():  # A routine in one of their spaces got in first.
        return counts
    erasure.attachments_of(person.id)
    for phrase in _phrases(access, person):
        erasure.attachment_words(Attachment.objects.filter(soul=None), phrase)
        # A kept file, such as a seed, can be about them without ever giving their `user_id`.
        erasure.attachment_words(Attachment.objects.all(), phrase, kind=Item.Kind.FILE)
    erasure.carry_out()
    Opening.objects.filter(opener=person).update(is_opener_erased=True)
    return _finish(access, person, _adding(counts, erasure), asked.actor if asked else None)


def _adding(counts: dict[str, Any], erasure: Erasure, **others: int) -> dict[str, Any]:
    also = Counter(counts.get("also", {})) + Counter(erasure.also) + Counter(others)
    memories = counts["memories"] + erasure.layers.total()
    return counts | {"memories": memories} | ({"also": dict(also)} if also else {})


def _traces_of(person: Person) -> QuerySet[Trace]:
    return Trace.objects.filter(Q(space__owner=person) | Q(subject=person))


def _redact_some(access: Access, person: Person) -> int:
    """Returns how many sentences."""
    found = find_mentions(access, person, names_of(access, person))[:SLICE]
    erasure = erasure_of(access, found)
    if not (erasure.rewritten or erasure.layers or erasure.also):
        return 0
    erasure.carry_out()
    return len({mention.key for mention in found})


def _memories_of(person: Person) -> QuerySet[Memory]:
    unadmitted = Review.objects.filter(person=person).exclude(status=Review.Status.APPROVED)
    spaces = list(Space.objects.filter(owner=person))
    proposed = list(unadmitted.values_list("memory", flat=True)[:SLICE])
    return Memory.objects.filter(Q(space__in=spaces) | Q(subject=person) | Q(id__in=proposed))


def _finish(
    access: Access, person: Person, counts: dict[str, Any], asker: str | None
) -> dict[str, Any]:
    named, account = {"person": str(person.id)}, person.account
    shared, personal = _mentions(_phrases(access, person))
    sweep(access, Gone(person=person))
    names = [listed_names(access).person(person.user_id)]  # For a file made since they closed.
    keys = end_keys(access, [person.id, *person.former_ids])
    person.delete()
    if account:
        delete_account_if_unused(account)
    found = {"in_shared_memories": len(shared), "in_personal_memories": personal}
    search = journal(access, "user.mentions_searched", named | found)
    erased = journal(access, "user.erased", named | counts | keys, cause=search, actor=asker)
    receipt = erasure_receipt(access, erased)
    for each in (named["person"], *person.former_ids):
        list_erasure(access, erased_person=each, names=names)
    mentions = {**found, "shared": shared[:MOST_MENTIONS_LISTED]}
    return {**counts, **keys, "mentions": mentions, "receipt": receipt.model_dump(mode="json")}


def _phrases(access: Access, person: Person) -> list[Phrase]:
    return list(names_of(access, person).phrases.values())


def _mentions(phrases: list[Phrase]) -> tuple[list[dict[str, str]], int]:
    """Other people's words are not erased unasked, and all but shared ones are only counted."""
    spaces = list(Space.objects.values_list("id", flat=True))
    ids = {i for p in phrases for i in holding(p, spaces, Memory.objects.all())}
    shared = [
        {"soul": str(soul_id), "id": str(memory_id)}
        for chunk in chunks(sorted(ids))
        for soul_id, memory_id in Memory.objects.filter(
            id__in=chunk, space__owner=None, space__company=None
        ).values_list("space__soul", "public_id")
    ]
    return shared, len(ids) - len(shared)
