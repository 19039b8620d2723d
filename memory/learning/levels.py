"""A skill's levels and experience points. No database."""

from datetime import timedelta
from typing import NamedTuple

TOP_LEVEL = 10


class Standing(NamedTuple):
    level: int = 1
    xp: int = 0
    xp_to_next: int = 100

    def after(self, disuse: timedelta) -> "Standing":
        """A point goes for each whole day. A level, once reached, stays."""
        return self._replace(xp=max(self.xp - max(disuse.days, 0), 0))

    def plus(self, gain: int) -> "Standing":
        xp = self.xp + gain
        if xp < self.xp_to_next or self.level >= TOP_LEVEL:
            return self._replace(xp=min(xp, self.xp_to_next))
        return Standing(self.level + 1, xp - self.xp_to_next, int(1.5 * self.xp_to_next))


def skill_key(name: str) -> str:
    return "_".join(name.lower().split())
