"""Telling a record that an earlier import brought from one that is new, by the id that it has."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q

from memory.expiry import EXPIRES_AT
from memory.models import Memory, Space
from memory.write import Origin, Writing
from soulkeep.lib.dates import read_date
from soulkeep.portability.formats.records import CREATED, ID, OTHER_ID

Key = tuple[UUID, UUID | None, str]
# A shorter id may be a row number, which another file uses for something else.
UNIQUE_LENGTH = 16


class KnownRecords:
    """The caller holds the spaces' locks."""

    def __init__(self, writing: Writing, spaces: Collection[Space]) -> None:
        self._writing = writing
        self.counts, self.stored = Counter[str](), Counter[str]()
        self._held: dict[Key, list[int]] = defaultdict(list)
        self._seen: set[tuple[Key, int]] = set()
        self._replaced: set[int] = set()
        rows = Memory.objects.filter(space__in=spaces).exclude(metadata={})
        if not writing.access.is_admin:  # Or a count would tell of what they may not read.
            rows = rows.filter(
                Q(space__owner__isnull=False)
                | Q(sensitivity=Memory.Sensitivity.NORMAL, visibility=Memory.Visibility.PUBLIC)
            )
        for pk, space, subject, metadata in rows.values_list(
            "id", "space", "subject", "metadata"
        ).iterator(2000):
            if ID in metadata or OTHER_ID in metadata:
                self._held[space, subject, _id_in(metadata)].append(pk)

    def store(self, drafts: Sequence[tuple[Memory, bool]]) -> None:
        """Each with whether its record had an id."""
        pks = [pk for draft, has_id in drafts if has_id for pk in self._held.get(_key(draft), [])]
        held = Memory.objects.select_related("space").in_bulk(pks)
        new = [
            draft
            for draft, has_id in drafts
            if not has_id or self._is_news(draft, [held[pk] for pk in self._held[_key(draft)]])
        ]
        self._writing.add(new, Origin.IMPORT)
        self.stored.update(memory.layer for memory in new)
        # Where the new version waits for review, approving it ends the old one.
        done = [m.replaces for m in new if m.replaces and m.state != Memory.State.PENDING_REVIEW]
        if done:
            self._writing.changing.end(done, Memory.State.SUPERSEDED)
        self._writing.set_aside()

    def _is_news(self, draft: Memory, versions: list[Memory]) -> bool:
        """If it is a later version of one that is here, it is made to replace that."""
        said = (_key(draft), hash(draft.content))
        is_repeat = said in self._seen or any(_says_the_same(draft, old) for old in versions)
        self._seen.add(said)
        same = [old for old in versions if _is_same_record(draft, old)]
        if is_repeat or any(draft.occurred_at < old.occurred_at for old in same):
            self.counts["skipped"] += 1
            return False
        current = (m for m in same if m.state == Memory.State.ACTIVE and m.id not in self._replaced)
        if old := next(current, None):
            self._replaced.add(old.id)
            old.line = draft.line = old.line or old.public_id
            old.save(update_fields=["line"])
            draft.replaces = old
            self.counts["updated"] += 1
        elif versions and not same:
            self.counts["namesakes"] += 1
        return True


def _id_in(metadata: dict[str, Any]) -> str:
    return str(metadata.get(OTHER_ID, metadata.get(ID)))


def _key(memory: Memory) -> Key:
    return memory.space_id, memory.subject_id, _id_in(memory.metadata)


def _says_the_same(draft: Memory, old: Memory) -> bool:
    is_redated = draft.metadata.get(EXPIRES_AT) != old.metadata.get(EXPIRES_AT)
    ends_otherwise = is_redated or draft.state == Memory.State.EXPIRED
    return draft.content == old.content and not (
        ends_otherwise and old.state == Memory.State.ACTIVE
    )


def _is_same_record(draft: Memory, old: Memory) -> bool:
    is_unique = len(_id_in(draft.metadata)) >= UNIQUE_LENGTH
    return is_unique or draft.content == old.content or _began(draft) == _began(old)


def _began(memory: Memory) -> float:
    began = memory.metadata.get(CREATED)
    moment = read_date(began, "day-first") if isinstance(began, str) else None
    return (moment or memory.occurred_at).timestamp()
