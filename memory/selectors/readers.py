"""Who has read a person's memory, as that person is shown it."""

from django.db.models import Count, Max, Min, QuerySet

from memory.models import Read
from memory.schemas import OwnRead, ReaderOut
from orgs.access import OPERATOR, Access, in_org
from orgs.models import ApiKey, Person
from soulkeep.lib.errors import Forbidden
from soulkeep.lib.schemas import as_uuid


def own_reads(access: Access, actor: str | None = None) -> QuerySet[Read]:
    """Others' reads of the calling member's memory, newest first."""
    _require_member(access)
    reads = _by_others(access).order_by("-created_at", "-id")
    return reads.filter(actor=actor) if actor else reads


def own_readers(access: Access) -> list[ReaderOut]:
    _require_member(access)
    return readers_of(access)


@in_org
def readers_of(access: Access) -> list[ReaderOut]:
    """Of the person served, latest first. One row each, so that a busy agent hides no other."""
    tallies = (
        _by_others(access)
        .values("actor")
        .annotate(
            reads=Count("id"), first_read_at=Min("created_at"), last_read_at=Max("created_at")
        )
        .order_by("-last_read_at", "actor")
    )
    names = _names({tally["actor"] for tally in tallies})
    return [ReaderOut(name=names[tally["actor"]], **tally) for tally in tallies]


@in_org
def described_reads(access: Access, reads: list[Read]) -> list[OwnRead]:
    names = _names({read.actor for read in reads})
    return [
        OwnRead.of(read, name=names[read.actor], memory_count=len(read.memory_ids))
        for read in reads
    ]


def _require_member(access: Access) -> None:
    access.require_content()
    if not access.is_whole_member:  # A limited key would learn of souls that it may not use.
        raise Forbidden("Members see who read their memory, with a key that is not limited.")


def _by_others(access: Access) -> QuerySet[Read]:
    reads = Read.objects.filter(person__in=[access.person_id])
    if access.key and not access.member:  # A service key is not told of the others.
        reads = reads.filter(key_id=access.key.id)
    return reads.exclude(actor=f"person:{access.person_id}")


def _names(actors: set[str]) -> dict[str, str]:
    ids = [as_uuid(actor.partition(":")[2]) for actor in actors]
    names = {OPERATOR: "The operator"}
    names |= {f"key:{key.id}": key.name for key in ApiKey.objects.filter(id__in=ids)}
    names |= {f"person:{person.id}": person.label for person in Person.objects.filter(id__in=ids)}
    return {actor: names.get(actor, "Someone erased") for actor in actors}
