"""Sharing a worker between orgs: no org, nor slow work, may hold all of its threads."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from uuid import UUID

from soulkeep.lib.turns import most_of


class Seats:
    """One worker's threads, and who holds them."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._held = Counter[Hashable]()
        self._turned_away: set[UUID] = set()
        self._counting = threading.Lock()

    @contextmanager
    def taken(self, org_id: UUID, *, is_slow: bool, is_awaited: bool = False) -> Iterator[bool]:
        """Says whether there was one. What a person waits for has a share of its own."""
        shares: dict[Hashable, int] = {org_id: most_of(self.threads)}
        if is_slow:
            own = (org_id, "awaited" if is_awaited else "slow")
            shares |= {"slow": most_of(self.threads), own: max(1, self.threads // 2)}
        with self._counting:
            has_seat = all(self._held[holder] < most for holder, most in shares.items())
            mine = Counter(list(shares) if has_seat else [])
            self._held += mine
            if not has_seat:
                self._turned_away.add(org_id)
        try:
            yield has_seat
        finally:
            with self._counting:
                self._held -= mine

    def call_back(self) -> set[UUID]:
        """The orgs that have found no seat since this was last asked."""
        with self._counting:
            orgs, self._turned_away = self._turned_away, set()
        return orgs
