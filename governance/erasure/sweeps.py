"""After any erasure: clearing what no foreign key reaches. `participants` says whose each is."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Q, QuerySet

from governance.changes import TEXT_ERASED
from governance.continuity.schemas import Assertion
from governance.continuity.selectors import Probe
from governance.copies.models import Transfer
from governance.copies.staging import EXPORTS, discard
from memory.agency.models import Task
from memory.channels.models import Reply
from memory.channels.services.outbox import close
from memory.context.models import Call, StoredResponse, Vote
from memory.context.selectors.calls import made_for
from memory.context.services.responses import drop_threads
from memory.feedback.services.merit import lock_merits, weigh_votes
from memory.inner_life.models import Digest, PinnedAssertion
from orgs.access import Access
from orgs.encryption.queries import passing
from orgs.models import Invite, Job, Person
from orgs.services.idempotency import erase_answers
from souls.models import Soul


class Gone(NamedTuple):
    # None if any soul may have been touched.
    soul_ids: list[UUID] | None = None
    # The random ids of what went, and of souls that lost text. None for a whole soul, person
    # or company.
    ids: list[UUID] | None = None
    person: Person | None = None

    @property
    def souls(self) -> QuerySet[Soul]:
        return Soul.objects.filter(Q() if self.soul_ids is None else Q(id__in=self.soul_ids))


def answers(access: Access, gone: Gone) -> None:
    if gone.ids != []:
        erase_answers(access, gone.ids)


def exports(access: Access, gone: Gone) -> None:
    """A waiting file may hold what was just erased, so it goes; one being made starts again."""
    touched = Q() if gone.soul_ids is None else Q(soul__in=gone.soul_ids) | Q(soul=None)
    waiting = Transfer.objects.filter(touched, kind__in=EXPORTS)
    if waiting.update(erasures=F("erasures") + 1):
        discard(access.org.id, waiting.filter(sealed_request=None))


def reports(access: Access, gone: Gone) -> None:
    """The job that read a document has its title and address in its result."""
    jobs = Job.objects.filter(kind=Transfer.Kind.READ_DOCUMENT).exclude(result=None)
    if gone.soul_ids is not None:
        jobs = jobs.filter(soul_id__in=gone.soul_ids)
    ids = set(map(str, gone.ids or ()))

    def names_it(result: dict[str, object]) -> bool:
        return "title" in result and (gone.ids is None or result["id"] in ids)

    jobs.filter(passing(jobs, names_it, "result")).update(result={"erased": True})


def digests(access: Access, gone: Gone) -> None:
    if gone.ids:
        Digest.objects.filter(space__soul__in=gone.souls, sources__overlap=gone.ids).delete()


def assertions(access: Access, gone: Gone) -> None:
    """A question tends to say what the memory that it looks for did, and so goes with it."""
    if not gone.ids:
        return
    pinned = PinnedAssertion.objects.filter(gate__soul__in=gone.souls)
    pinned.filter(baseline__overlap=list(map(str, gone.ids))).delete()
    for soul in gone.souls.filter(
        id__in=gone.ids, versions__number=F("version"), versions__change=TEXT_ERASED
    ):
        probe = Probe(Access.operator(access.org), soul, b"")
        for row in pinned.filter(gate__soul=soul):
            stated = Assertion.parse(row.stated)
            if stated.phrases and len(probe.value(stated, soul.snapshot)) < len(stated.phrases):
                row.delete()


def calls(access: Access, gone: Gone) -> None:
    """Those from before the person was known have no key to them."""
    if gone.person:
        Call.objects.filter(made_for(access, gone.person)).delete()


def responses(access: Access, gone: Gone) -> None:
    if gone.ids:
        drawing = Q(memory_ids__overlap=gone.ids) | Q(call__soul__in=gone.ids)
        drop_threads(StoredResponse.objects.filter(drawing, call__soul__in=gone.souls))


def tasks(access: Access, gone: Gone) -> None:
    """Its steps and its result may repeat what it read. One under way ends at its next step."""
    drawing = Q(memory_ids__overlap=gone.ids or []) | Q(goal="")
    Task.objects.filter(drawing).delete()


def replies(access: Access, gone: Gone) -> None:
    """One that waits to be sent to a chat may quote what has gone."""
    if gone.ids:
        close(Reply.objects.filter(done_at=None, memory_ids__overlap=gone.ids))


def merits(access: Access, gone: Gone) -> None:
    """Their votes stop counting."""
    if gone.person:
        votes = Vote.objects.filter(feedback__person=gone.person)
        rated = lock_merits(set(votes.values_list("memory", flat=True)))
        votes.delete()
        weigh_votes(rated)


def invites(access: Access, gone: Gone) -> None:
    if person := gone.person:
        names = list(person.aliases.values_list("name", flat=True))
        Invite.objects.filter(
            email__in=[*names, person.account.email] if person.account else names
        ).delete()
