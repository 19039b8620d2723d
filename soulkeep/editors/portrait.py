"""What `inject` needs to know of a soul.

Only these fields are read, so the command works with a server of another version.
"""

from pydantic import BaseModel


class State(BaseModel):
    mood: str
    energy: float
    lifecycle: str


class Core(BaseModel):
    persona: str
    human: str


class Profile(BaseModel):
    id: str
    did: str
    name: str
    archetype: str
    core_values: list[str]
    axioms: list[str] = []
    state: State
    core_memory: Core | None


class Episode(BaseModel):
    content: str
    user_id: str | None  # Its owner; or, if it is shared, its subject.


class Portrait(BaseModel):
    soul: Profile
    episodes: list[Episode]

    @property
    def is_personal(self) -> bool:
        core = self.soul.core_memory
        return bool(core and core.human) or any(episode.user_id for episode in self.episodes)
