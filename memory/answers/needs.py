"""What a reader must hold to be served words that came from elsewhere. No database.

A memory lists its needs and a view lists what it holds, so one comparison decides, and a change of
grants counts from the next request with nothing rewritten.
"""

from collections.abc import Iterable, Iterator

from memory.models import ADMINS, BONDED_PEOPLE, NOBODY, TRANSCRIPT, Memory


def needs_of(memory: Memory, sources: Iterable[Memory]) -> list[str]:
    """Anything drawn from an answer needs what the answer does."""
    is_answer = memory.exchange_id is not None or memory.layer == TRANSCRIPT
    needs = set[str]()
    for source in sources:
        needs.update(source.needs)
        if is_answer and source.id != memory.exchange_id:
            needs.update(_to_read(source))
    return sorted(needs - {str(memory.space_id)})


def _to_read(source: Memory) -> Iterator[str]:
    yield str(source.space_id)
    if source.space.owner_id:  # Its owner may look at all of it.
        return
    if source.visibility != Memory.Visibility.PUBLIC:
        yield BONDED_PEOPLE if source.visibility == Memory.Visibility.BONDED else ADMINS
    if source.sensitivity == Memory.Sensitivity.PRIVATE:
        yield str(source.subject_id or NOBODY)
    if source.sensitivity == Memory.Sensitivity.RESTRICTED:
        yield NOBODY
    if source.state == Memory.State.QUARANTINED:
        yield NOBODY
