"""Taking erased words out of a soul's proposals, versions and core memory.

The caller holds the soul's lock, and signs what these return.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from orgs.access import Access
from orgs.models import Reviewable
from souls import traits
from souls.models import Mutation, Relationship, Soul
from souls.services.versions import save_human, save_version

Matcher = Callable[[str], bool]
ERASED = "[erased]"
TEXT_ERASED = "text erased"

_SENTENCE = re.compile(r"[^.!?\n]+(?:[.!?]+(?=\S)[^.!?\n]*)*[.!?]*")


class SoulErasure:
    def __init__(self, access: Access, soul: Soul) -> None:
        self._access, self.soul = access, soul
        self.counts: Counter[str] = Counter()
        self.ids: list[UUID] = []
        self.signed: dict[str, object] = {}

    def proposals_citing(self, memory_ids: Sequence[UUID]) -> None:
        """They go with their evidence; and so does any text that one of them gave the soul."""
        citing = Mutation.objects.filter(soul=self.soul, evidence__overlap=memory_ids)
        applied = citing.filter(status=Reviewable.Status.APPROVED, trait__in=traits.FREE_TEXT)
        texts = list(applied.order_by("-decided_at"))
        self._delete(citing)
        for mutation in texts:
            added = set(_sentences(mutation.new_value)) - set(_sentences(mutation.old_value))
            self.words(added.__contains__, Mutation.objects.filter(soul=self.soul), identity=True)
            if mutation.trait == traits.HUMAN:
                self.core_text(added.__contains__, mutation.person_id)

    def words(self, matches: Matcher, proposals: QuerySet[Mutation], *, identity: bool) -> None:
        """Delete those of `proposals` that match; with `identity`, also scrub the soul itself."""
        texts = proposals.values_list("id", "reason", "decision_reason", "old_value", "new_value")
        doomed = [row[0] for row in texts if _scrubbed(list(row[1:]), matches) != list(row[1:])]
        self._delete(Mutation.objects.filter(id__in=doomed))
        if not identity:
            return
        fields = [field for field in traits.RESTORED if field != "name"]

        def changes(snapshot: traits.Snapshot) -> traits.Snapshot:
            scrubbed = {field: _scrubbed(snapshot[field], matches) for field in fields}
            return {field: value for field, value in scrubbed.items() if value != snapshot[field]}

        def has_them(snapshot: traits.Snapshot) -> bool:
            # Today's axioms change only by amendment, so the versions that have them stay too.
            former = [a for a in snapshot.get(traits.AXIOMS, []) if a not in self.soul.axioms]
            return bool(changes(snapshot)) or holds_match(former, matches)

        holding = [version.id for version in self.soul.versions.all() if has_them(version.snapshot)]
        self.counts["versions"] += self.soul.versions.filter(id__in=holding).delete()[0]
        if live := changes(self.soul.snapshot):
            for field, value in live.items():
                setattr(self.soul, field, value)
            self.signed |= save_version(self._access, self.soul, TEXT_ERASED)
            self.counts["core"] += 1
            self.ids.append(self.soul.id)

    def core_text(self, matches: Matcher, person_id: UUID | None) -> None:
        for held in Relationship.objects.filter(soul=self.soul, person=person_id):
            if (text := _scrubbed(held.human, matches)) != held.human:
                self.signed |= save_human(self._access, self.soul, held.person, text)
                self.counts["core"] += 1
                self.ids.append(self.soul.id)

    def _delete(self, mutations: QuerySet[Mutation]) -> None:
        self.ids += mutations.values_list("id", flat=True)
        self.counts["proposals"] += mutations.delete()[0]


def holds_match(value: Any, matches: Matcher) -> bool:
    return bool(_scrubbed(value, matches) != value)


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def _scrubbed(value: Any, matches: Matcher) -> Any:
    """With each matching sentence replaced, at any depth."""
    if isinstance(value, dict):
        return {name: _scrubbed(item, matches) for name, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, matches) for item in value]
    if not isinstance(value, str):
        return value

    def replace(sentence: re.Match[str]) -> str:
        bare = sentence[0].strip()
        return sentence[0].replace(bare, ERASED) if bare and matches(bare) else sentence[0]

    return _SENTENCE.sub(replace, value)
