"""What souls hold about one person becomes the other's."""

from collections.abc import Iterable

from django.db.models import F, Q, QuerySet

from governance import changes
from memory.dreaming.services.repeats import fold_merged
from memory.facts.waiting import resume_reading
from memory.inner_life.models import Digest
from memory.learning.models import Backlog, Claim, Edge, Insight, Part, SelfImage, Skill
from memory.learning.models.knowledge import Heard
from memory.learning.selectors.graph import node_of
from memory.lifecycle.merging import change_subject, give_space, pass_on_need, pour_space
from memory.models import Memory, Space
from memory.services.spaces import lock_spaces
from orgs.access import Access
from orgs.encryption.fields import digests_of
from orgs.models import Person
from souls.models import Relationship, Soul
from souls.services.versions import lock_soul


def memories_of(person: Person) -> QuerySet[Memory]:
    spaces = list(Space.objects.filter(owner=person))
    return Memory.objects.filter(Q(space__in=spaces) | Q(subject=person))


def souls_knowing(person: Person) -> QuerySet[Soul]:
    knowing = Q(id__in=_spaces_about([person]).values("soul"))
    knowing |= Q(id__in=Relationship.objects.filter(person=person).values("soul"))
    return Soul.objects.filter(knowing).order_by("id")


def merge_memories(access: Access, gone: Person, kept: Person) -> None:
    lock_spaces(_spaces_about([gone, kept]))
    souls = [lock_soul(soul) for soul in souls_knowing(gone)]
    _rename_node(gone, kept)
    for soul in souls:
        if space := Space.objects.filter(soul=soul, owner=gone).first():
            _merge_space(access, space, kept)
        change_subject(access, soul, gone, kept)
        changes.merge_relationship(access, soul, gone, kept)
    pass_on_need(gone.id, kept.id)
    resume_reading(access)


def _spaces_about(people: Iterable[Person]) -> QuerySet[Space]:
    shared = Memory.objects.filter(subject__in=people).values("space")
    return Space.objects.filter(Q(owner__in=people) | Q(id__in=shared))


def _rename_node(gone: Person, kept: Person) -> None:
    """The graph, and what facts are compared by, name a speaker by id."""
    old, new = node_of(gone.id), node_of(kept.id)
    spaces = _spaces_about([gone]).in_bulk()
    Claim.objects.filter(space_id__in=spaces, speaker=old).update(speaker=new)
    for end in ("source", "target"):
        theirs = {f"{end}_digest__in": digests_of([old], spaces.values())}
        Edge.objects.filter(space_id__in=spaces, **theirs).update(**{end: new})


def _merge_space(access: Access, space: Space, kept: Person) -> None:
    into = Space.objects.filter(soul=space.soul_id, owner=kept).first()
    if into is None:
        give_space(access, space, kept)
        return
    _settle_clashes(space, into)
    pour_space(access, space, into)
    fold_merged(access, into)


def _settle_clashes(space: Space, into: Space) -> None:
    """Of what a space has only one of."""
    for skill in Skill.objects.filter(space=space):
        same = digests_of([skill.key], [into])
        if twin := Skill.objects.filter(space=into, key_digest__in=same).first():
            min(skill, twin, key=lambda each: (each.level, each.xp)).delete()
    for image in SelfImage.objects.filter(space=space):
        same = digests_of([image.domain], [into])
        twins = SelfImage.objects.filter(space=into, domain_digest__in=same)
        if twins.update(evidence=F("evidence") + image.evidence):
            image.delete()
    for older in Insight.objects.filter(space__in=[space, into]).order_by("-created_at")[1:]:
        older.delete()
    for backlog in Backlog.objects.filter(space=space):
        twin_backlog = Backlog.objects.filter(space=into, routine=backlog.routine)
        if twin_backlog.update(exchanges=F("exchanges") + backlog.exchanges):
            backlog.delete()
    heard = Heard.objects.filter(space=into).values("digest")
    Heard.objects.filter(space=space, digest__in=heard).delete()
    Part.objects.filter(space=space, run__in=Part.objects.filter(space=into).values("run")).delete()
    # Each sums up half of the person; the heartbeat writes another.
    Digest.objects.filter(space__in=[space, into]).delete()
