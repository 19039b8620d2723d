"""How warm, trusting and patient a soul feels towards one person. It sets only its tone."""

from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field

BASELINE, TOP = 60.0, 120.0
MOST_REPEATS = 4
# By then even the slowest decay has left nothing that shows.
SETTLED_HOURS = 720
# Of a moderate event, on warmth, trust and patience.
EFFECTS = {
    "praise": (10, 5, 0),
    "gratitude": (5, 10, 0),
    "care": (4, 8, 5),
    "apology": (3, 5, 10),
    "criticism": (0, -3, -6),
}
FEELINGS = ("warmth", "trust", "patience")
TONE_ONLY = "This changes tone only: never effort, facts or what you will share."

Level = Annotated[float, Field(ge=0, le=TOP)]
Aftereffect = Literal["repair", "afterglow", "residue", "stable"]


class Rapport(BaseModel):
    """As it was at its last event. Reading never stores, so how often it is read cannot matter."""

    warmth: Level = BASELINE
    trust: Level = BASELINE
    patience: Level = BASELINE
    streak: int = Field(0, description="Events in a row in one direction; negative for bad ones.")
    at: AwareDatetime | None = None

    def as_of(self, now: datetime) -> Self:
        hours = min(max((now - (self.at or now)) / timedelta(hours=1), 0), SETTLED_HOURS)
        levels = {name: _decayed(getattr(self, name), hours) for name in FEELINGS}
        return self.model_copy(update=levels | {"at": max(now, self.at or now)})

    def after(self, event: str, strength: float, moment: datetime) -> Self:
        """`strength` is 0.5 for a mild event, 1 for a moderate one and 1.5 for an intense one."""
        before, changes = self.as_of(moment), dict(zip(FEELINGS, EFFECTS[event], strict=True))
        direction = 1 if sum(changes.values()) > 0 else -1
        repeats = min(max(before.streak * direction, 0), MOST_REPEATS)
        scale = {"patience": min(max(1 - 0.03 * (BASELINE - before.trust), 0.1), 1)}
        levels: dict[str, float] = {"streak": direction * (repeats + 1)}
        for name, change in changes.items():
            level = getattr(before, name)
            aim = level + change * strength * scale.get(name, 1) * (1 + 0.05 * repeats)
            levels[name] = level + (0.35 + 0.05 * repeats) * (min(max(aim, 0), TOP) - level)
        return before.model_copy(update=levels)

    @property
    def distance(self) -> float:
        return float(max(abs(getattr(self, name) - BASELINE) for name in FEELINGS))

    @property
    def aftereffect(self) -> Aftereffect:
        if self.distance >= 30 and min(self.trust, self.patience) <= 35:
            return "repair"
        if max(self.warmth, self.trust) >= 90:
            return "afterglow"
        return "residue" if self.distance >= 15 else "stable"

    @property
    def tone(self) -> str:
        """However strong the feeling, it is never shown more than moderately."""
        if self.distance < 5:
            return ""
        degree = "a little" if self.distance < 15 else "noticeably"
        leading = max(FEELINGS, key=lambda name: abs(getattr(self, name) - BASELINE))
        is_warm = getattr(self, leading) > BASELINE and self.aftereffect != "repair"
        manner = "warmer and more familiar" if is_warm else "more careful and formal, but kind"
        return f"With this person, sound {degree} {manner}. {TONE_ONLY}"


def _decayed(level: float, hours: float) -> float:
    while hours > 0:
        distance = abs(level - BASELINE)
        rate = 0.45 if distance >= 45 else 0.06 if distance >= 15 else 0.015
        level, hours = level + (BASELINE - level) * rate * min(hours, 1), hours - 1
    return level
