"""Keeping an answer whose source gives way to another that says the same."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db.models import Q, QuerySet

from memory.lifecycle import Changing, pass_on_needs
from memory.models import TRANSCRIPT, Memory, Source
from memory.selectors.oversight import on_hold
from memory.services.sources import cite
from orgs.access import Access
from orgs.encryption.queries import passing
from soulkeep.lib.prepared import insert
from souls.models import Soul


def move_answers_to_sources(fact: Memory, exchange: Memory | None = None) -> None:
    """Before `fact` ends. Its answers, or that of `exchange`, then hang from where it was said."""
    said_in = list(Memory.objects.filter(public_id__in=fact.sources, state=Memory.State.ACTIVE))
    if said_in:
        move_answers(fact, said_in, exchange)


def move_answers(old: Memory, heirs: Sequence[Memory], exchange: Memory | None = None) -> None:
    """Before `old` ends because `heirs` say all that it did. The caller holds their lock."""
    are_replies = Q(memory__exchange__isnull=False) | Q(memory__layer=TRANSCRIPT)
    which = Q(memory__exchange=exchange) if exchange else are_replies
    under_heirs = [public_id for heir in heirs for public_id in heir.sources]  # Or it would loop.
    links = Source.objects.filter(which, source=old).exclude(memory__public_id__in=under_heirs)
    renewed = {memory.public_id for memory in [old, *heirs]}
    answers = list(Memory.objects.filter(id__in=links.values("memory")).only("org", "sources"))
    if not answers:
        return
    links.delete()
    for answer in answers:
        answer.sources = [i for i in answer.sources if i not in renewed]
    cited = [link for answer in answers for link in cite(answer, needed=dict.fromkeys(heirs))]
    insert(cited, ignore_conflicts=True)
    Memory.objects.bulk_update(answers, ["sources"], batch_size=200)
    pass_on_needs([heir.id for heir in heirs])


@contextmanager
def carrying_answers(
    access: Access, soul: Soul, earlier: QuerySet[Memory], texts: Collection[str]
) -> Iterator[list[Memory]]:
    """The block, under the org's lock, erases `earlier` and lists the passages that replace them.

    An answer moves to a passage that still says the same. One under a legal hold can neither go
    nor hold the document up, so it is retired, and hangs from the new edition.
    """
    citing = Source.objects.filter(source__in=earlier, is_needed=True)
    held = Memory.objects.filter(on_hold(), id__in=citing.values("memory"))
    cited = Memory.objects.filter(id__in=citing.values("source"))
    unchanged = Memory.objects.filter(passing(cited, texts.__contains__, "content"))
    moving = citing.filter(Q(source__in=unchanged) | Q(memory__in=held))
    moving = moving.filter(memory__document=None)
    links = list(moving.values_list("memory", "source__public_id", "source__content"))
    moving.delete()
    passages: list[Memory] = []
    yield passages

    by_text = {passage.content: passage for passage in passages}
    answers = Memory.objects.select_related("space").in_bulk({link[0] for link in links})
    moved, outdated = set(), set()
    for memory_id, old_id, text in links:
        if answer := answers.get(memory_id):  # It may have gone with another passage.
            passage = by_text.get(text, passages[0])
            answer.sources = [passage.public_id if i == old_id else i for i in answer.sources]
            moved.add((memory_id, passage.id))
            if text not in by_text and answer.state == Memory.State.ACTIVE:
                outdated.add(answer)
    insert([Source(org=access.org, memory_id=m, source_id=s, is_needed=True) for m, s in moved])
    Memory.objects.bulk_update(answers.values(), ["sources"], batch_size=200)
    pass_on_needs({passage_id for _, passage_id in moved})  # They may be in another scope.
    with Changing(access, soul, "memory.change") as changing:
        changing.outdate(list(outdated))
