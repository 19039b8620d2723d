"""Giving one person's memories to another. The caller holds both people's and the spaces' locks.

A memory's digest names its space, and its marks its owner and subject, so each is signed anew.
"""

from collections.abc import Callable
from uuid import UUID

from django.apps import apps
from django.db.models import F, Func, Q, TextField, Value
from django.db.models.functions import Cast

from memory.fingerprints import fingerprint_of
from memory.models import Embedding, Memory, Space
from memory.services.vectors import remask
from memory.services.words import drop_indexes
from orgs.access import Access
from orgs.models import Person
from soulkeep.lib.chunks import chunks
from souls.models import Soul
from souls.services.chain import sign_on_chain


def give_space(access: Access, space: Space, owner: Person) -> None:
    """To someone who has none in its soul."""
    access.require_admin("merge people")
    given = Space.objects.get(id=space.id)
    given.owner = owner
    _resign(access, space.soul, Q(space=space), lambda memory: setattr(memory, "space", given))
    given.save(update_fields=["owner"])


def pour_space(access: Access, space: Space, into: Space) -> None:
    """With all else that is kept by space, of which the caller has removed what would clash."""
    access.require_admin("merge people")
    _resign(access, space.soul, Q(space=space), lambda memory: setattr(memory, "space", into))
    for embeddings in chunks(Embedding.objects.filter(space_id=space.id).iterator()):
        remask(embeddings, into)
    for model in apps.get_models():
        if model is not Memory and any(f.attname == "space_id" for f in model._meta.fields):
            model._default_manager.filter(space_id=space.id).update(space_id=into.id)
    pass_on_need(space.id, into.id)
    Space.objects.filter(id=into.id).update(
        memory_count=F("memory_count") + space.memory_count, generation=F("generation") + 1
    )
    drop_indexes([space.id, into.id])
    space.delete()


def change_subject(access: Access, soul: Soul, old: Person, new: Person) -> None:
    """Of the shared memories that are about them."""
    access.require_admin("merge people")
    about = Q(space__soul=soul, subject=old)
    changed = list(Memory.objects.filter(about).values_list("space", flat=True).distinct())
    _resign(access, soul, about, lambda memory: setattr(memory, "subject", new))
    Space.objects.filter(id__in=changed).update(generation=F("generation") + 1)
    drop_indexes(changed)


def pass_on_need(old: UUID, new: UUID) -> None:
    """An answer that only one person or space's reader may have is now the other's."""
    needing = Memory.ungated.filter(~Q(needs=[]), needs__contains=[str(old)])
    texts = (Cast(Value(str(each)), TextField()) for each in (old, new))
    needing.update(needs=Func(F("needs"), *texts, function="array_replace"))


def _resign(access: Access, soul: Soul, which: Q, change: Callable[[Memory], None]) -> None:
    ids = list(Memory.objects.filter(which).order_by("id").values_list("id", flat=True))
    for chunk in chunks(ids):
        memories = list(Memory.objects.filter(id__in=chunk).select_related("space"))
        rewritten, changed = {}, {}
        for memory in memories:
            digest, marks = memory.digest, memory.marks_digest
            change(memory)
            memory.fingerprint = memory.fingerprint and fingerprint_of(memory)
            changed[str(memory.public_id)] = [marks, memory.marks_digest]
            if memory.digest != digest:
                rewritten[str(memory.public_id)] = [digest, memory.digest]
        Memory.ungated.bulk_update(memories, ["space", "subject", "fingerprint"], batch_size=200)
        sign_on_chain(access, soul, "memory.merged", {"rewritten": rewritten, "changed": changed})
