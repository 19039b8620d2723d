"""The jobs in which a model adds to what the rules found. Each prompt holds one space's text.

The model is asked with no transaction open, so its sources are checked again before any write.
"""

from dataclasses import replace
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
from memory.learning.language.assertions import plain_sentences
from memory.learning.language.entities import Chart, Entity
from memory.learning.language.facts import Statement
from memory.learning.language.words import has_content, sides_of, subject_words
from memory.learning.models import Claim, Finding, Part
from memory.learning.selectors.echoes import without_echoes
from memory.learning.services.facts import Facts
from memory.learning.services.graph import store_charts
from memory.llm.judging import screened
from memory.llm.services import think
from memory.llm.tasks import Extraction, Reflection, parsed
from memory.models import DEFAULT_DOMAIN, EPISODIC, Memory, Source, Space
from memory.selectors.spaces import open_view
from memory.services.sources import drawn_from
from memory.services.spaces import lock_spaces
from memory.write import Writing
from orgs.access import Access
from orgs.policy import policy_of
from orgs.services.jobs import Setback
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import insert

REFLECTION_LAYER = "reflection"
SENTENCES_READ = 40
EPISODES_REFLECTED = 20
MODEL_CONFIDENCE = 0.5


def extract_with_model(access: Access, episode_id: UUID) -> bool:
    """It is shown only what the person asserts: no reply, question, quotation or supposition."""
    found = Memory.objects.filter(
        PLAIN, public_id=episode_id, space__in=active_spaces(Space.objects.all())
    )
    episodes = found.exclude(subject__is_paused=True).select_related(
        "space__soul", "space__owner", "subject"
    )
    with org_transaction(access.org.id):
        episode = episodes.first()
    said = plain_sentences(sides_of(episode.content)[0]) if episode else []
    sentences, language = list(filter(has_content, said))[:SENTENCES_READ], access.org.language
    if not (episode and sentences):
        return False

    def judge(answer: str) -> tuple[list[Statement], list[Entity]]:
        extraction = parsed(answer, Extraction)
        return extraction.statements(sentences, language), extraction.named(sentences, language)

    if judged := think(access, Extraction.prompt(sentences), judge):
        with org_transaction(access.org.id):
            lock_spaces([episode.space])
            if episodes.exists() and not policy_of(access.org).reviews(episode.space.scopes):
                _keep_extraction(access, episode, *judged)
    return False


def _keep_extraction(
    access: Access, episode: Memory, statements: list[Statement], named: list[Entity]
) -> None:
    soul = episode.space.soul
    stated = Claim.objects.filter(memory__in=Source.objects.filter(source=episode).values("memory"))
    known = [set(key.split()) for key in stated.values_list("key", flat=True)]
    # Where the rules have already read a fact from these words, theirs stands.
    news = [s for s in statements if not any(terms & set(s.key.split()) for terms in known)]
    view = open_view(replace(access, person=episode.space.owner), str(soul.id), None)
    with Writing(access, soul) as writing:
        for statement in without_echoes(view, soul, news, episode):
            Facts(writing, episode).learn(statement)
        store_charts([(episode, Chart({entity.key: entity for entity in named}, set()))])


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
    policy, texts = policy_of(access.org), list(map(opening_of, episodes))
    with_emotion = bool(part.space.owner_id) and policy.infer_emotion

    def judge(answer: str) -> Reflection:
        reflection = parsed(answer, Reflection).grounded_in(texts, access.org.language)
        if not with_emotion:
            reflection.emotional_patterns = ""
        return Reflection.model_validate(screened(access, reflection.model_dump()))

    try:
        reflection = (
            think(access, Reflection.prompt(texts, with_emotion=with_emotion), judge)
            if texts
            else None
        )
    except Setback as setback:
        with org_transaction(access.org.id):
            parts.update(model_outcome=str(setback))
        raise
    with org_transaction(access.org.id):
        lock_spaces([part.space])
        if not are_still_plain(episodes):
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
