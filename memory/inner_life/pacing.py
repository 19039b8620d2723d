"""When a soul next gets in touch, and with what kind of follow-up. No database."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, time, timedelta, tzinfo
from random import Random
from typing import NamedTuple

BASE_WEIGHTS = {
    "share_thought": 0.4,
    "ask_question": 0.35,
    "dream_share": 0.2,
    "memory_reflect": 0.2,
    "overdue_item": 1.0,
}
SHORTEST, LONGEST = timedelta(minutes=10), timedelta(hours=4)
IGNORED_AFTER = timedelta(hours=1)
MOST_IN_A_DAY = 3
TOLERATED = 3
RATING_STEP, LEAST_WEIGHT, MOST_WEIGHT = 0.1, 0.1, 3.0
FRIDAY = 4


class WorkingHours(NamedTuple):
    """Monday to Friday."""

    zone: tzinfo
    from_hour: int
    until_hour: int

    def after(self, start: datetime, delay: timedelta = timedelta()) -> datetime:
        """Only working time counts, or a night would swallow any back-off."""
        moment = start.astimezone(self.zone)
        while True:
            midnight = self.day_start(moment)
            moment = max(moment, midnight + timedelta(hours=self.from_hour))
            left = midnight + timedelta(hours=self.until_hour) - moment
            if moment.weekday() <= FRIDAY and left > timedelta():
                if delay < left:
                    return max((moment + delay).astimezone(UTC), start)
                delay -= left
            moment = midnight + timedelta(days=1)

    def day_start(self, moment: datetime) -> datetime:
        return datetime.combine(moment.astimezone(self.zone).date(), time(), self.zone)


def back_off(unanswered: int) -> float:
    return min(4.0, 1 + 0.5 * max(unanswered - TOLERATED, 0))


def delay(dice: Random, *, energy: float, engagement: float, unanswered: int) -> timedelta:
    """`energy` and `engagement` are from 0 to 1."""
    usual = SHORTEST + (LONGEST - SHORTEST) * dice.uniform(0.3, 0.7)
    eager = usual * (1 - 0.4 * energy) * (1 - 0.3 * engagement) * dice.uniform(0.7, 1.3)
    return min(max(eager, SHORTEST), LONGEST) * back_off(unanswered)


def drawn(dice: Random, kinds: Collection[str], weights: Mapping[str, float]) -> str | None:
    """One of `kinds`, or none: one that was rated down is sent less even if it is alone."""
    in_order = sorted(kinds)
    chances = [BASE_WEIGHTS[kind] * weights.get(kind, 1) for kind in in_order]
    shortfall = sum(BASE_WEIGHTS[kind] for kind in in_order) - sum(chances)
    return dice.choices([*in_order, None], [*chances, max(shortfall, 0)])[0]


def engagement_after(engagement: float, wait: timedelta | None) -> float:
    """After a message, which came this long after a follow-up, or unprompted."""
    if wait is None:
        gain = 0.3
    else:
        gain = 0.2 if wait <= timedelta(minutes=5) else 0.1 * (wait <= timedelta(minutes=30))
    return min(engagement + gain, 1.0)


def weight_after(weight: float, reward: int) -> float:
    return round(min(max(weight + RATING_STEP * reward, LEAST_WEIGHT), MOST_WEIGHT), 2)
