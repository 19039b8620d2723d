"""The job in which a model adds to a reflection. Each prompt holds one space's text.

The model is asked with no transaction open, so its sources are checked again before any write.
"""

from uuid import UUID

from memory.dreaming.selectors.material import (
    PLAIN,
    a_slice,
    active_spaces,
    are_still_plain,
    material_in,
    opening_of,
)
from memory.dreaming.services.reflecting import USED, gather_event, keep_insight
from memory.facts.selectors import drawn_from_episodes
from memory.learning.language.words import subject_words
from memory.learning.models import Finding, Part
from memory.llm.judging import screened
from memory.llm.services import think
from memory.llm.tasks import Reflection, parsed
from memory.models import DEFAULT_DOMAIN, EPISODIC, Memory, Space
from memory.services.sources import drawn_from
from memory.services.spaces import lock_spaces
from memory.write import Writing
from orgs.access import Access
from orgs.policy import policy_of
from orgs.services.jobs import Setback
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import insert

REFLECTION_LAYER = "reflection"
EPISODES_REFLECTED, FACTS_REFLECTED = 20, 40
MODEL_CONFIDENCE = 0.5


def reflect_with_model(access: Access, part_id: UUID) -> bool:
    parts = Part.objects.filter(id=part_id, space__in=active_spaces(Space.objects.all())).exclude(
        model_outcome=USED
    )
    with org_transaction(access.org.id):
        part = parts.select_related("space__soul").first()
        if part is None:
            return False
        newest = (
            material_in(part.space).filter(layer=EPISODIC, id__lte=part.reached).order_by("-id")
        )
        episodes = a_slice(newest.select_related("space"), EPISODES_REFLECTED)[::-1]
        drawn = (known.memory.id for known in drawn_from_episodes(part.space, episodes))
        facts = list(Memory.objects.filter(PLAIN, id__in=drawn).order_by("id")[:FACTS_REFLECTED])
    policy, texts = policy_of(access.org), list(map(opening_of, episodes))
    noted = [fact.content for fact in facts]
    with_emotion = bool(part.space.owner_id) and policy.infer_emotion

    def judge(answer: str) -> Reflection:
        reflection = parsed(answer, Reflection).grounded_in(texts + noted, access.org.language)
        if not with_emotion:
            reflection.emotional_patterns = ""
        return Reflection.model_validate(screened(access, reflection.model_dump()))

    try:
        reflection = (
            think(access, Reflection.prompt(texts, noted, with_emotion=with_emotion), judge)
            if texts
            else None
        )
    except Setback as setback:
        with org_transaction(access.org.id):
            parts.update(model_outcome=str(setback))
        raise
    with org_transaction(access.org.id):
        lock_spaces([part.space])
        if not are_still_plain([*episodes, *facts]):
            return True  # Ask again, without what has gone.
        if parts.update(model_outcome=USED if reflection else "") and reflection:
            with Writing(access, part.space.soul, run=str(part.run_id)) as writing:
                _keep_reflection(writing, part, episodes, reflection)
    return False


def _keep_reflection(
    writing: Writing, part: Part, episodes: list[Memory], reflection: Reflection
) -> None:
    """Any word may have come from any episode, so all that it says goes when one of them does."""
    access, findings = writing.access, []

    def keep(text: str, importance: int) -> Memory:
        fields = {
            "layer": REFLECTION_LAYER,
            "domain": DEFAULT_DOMAIN,
            "confidence": MODEL_CONFIDENCE,
        }
        memory = drawn_from(
            episodes[-1], content=text, importance=importance, subject=None, **fields
        )
        return writing.derive(memory, needed=episodes)

    def find(kind: str, anchor: Memory, **details: object) -> None:
        findings.append(
            Finding(org=access.org, part=part, anchor=anchor, kind=kind, details=details)
        )

    for each in reflection.summaries:
        find(
            "summary",
            keep(each.summary, each.importance),
            label=each.summary,
            importance=each.importance,
        )
    said = {"emotions": reflection.emotional_patterns, "insight": reflection.self_insight}
    lines = [f"Themes: {'; '.join(reflection.themes)}."] * bool(reflection.themes) + list(
        filter(None, said.values())
    )
    if lines:
        notes, language = keep("\n".join(lines), 3), access.org.language
        for kind in filter(said.get, said):
            find(kind, notes, label=said[kind])
        if reflection.self_insight:
            keep_insight(part.space, reflection.self_insight, notes)
        for theme in reflection.themes:
            find("theme", notes, label=theme)
            terms = subject_words(theme, language).keys()
            about = [
                e
                for e in episodes
                if 2 * len(terms & subject_words(opening_of(e), language).keys()) >= len(terms)
            ]
            gather_event(part.space, theme, notes, about)
    insert(findings)
