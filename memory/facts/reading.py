"""The job that draws facts from a space's new episodes, with no language model.

The encoder runs with no transaction open, so each episode is checked again before any write.
"""

from collections.abc import Sequence
from datetime import date
from itertools import accumulate, product
from uuid import UUID

from memory.answers.learning import Answers, are_current
from memory.facts import mending
from memory.facts.comparing import Comparer
from memory.facts.echoes import Echoes
from memory.facts.items import close_item
from memory.facts.meanings import load_meanings, store_meanings
from memory.facts.reconciling import Facts
from memory.facts.selectors import (
    day_of,
    drawn_from_episodes,
    episodes_at,
    is_readable,
    known_of,
    readable_space,
)
from memory.facts.sifting import Sifted, sift
from memory.facts.statements import ITEM_KINDS, is_agents_promise
from memory.facts.waiting import MODEL_JOB
from memory.learning.language.words import sides_of
from memory.learning.models import Engine, Reading
from memory.learning.services.episodes import promote
from memory.models import Memory, Space
from memory.services.spaces import lock_spaces
from memory.write import Writing
from orgs.access import Access
from orgs.policy import policy_of
from orgs.services.jobs import enqueue
from orgs.tenancy import org_transaction

# About a second's work.
SLICE_EPISODES, SLICE_CHARACTERS = 20, 6000

Stage = Reading.Stage


def read_episodes(access: Access, space_id: UUID) -> bool:
    with org_transaction(access.org.id):
        space = readable_space(space_id)
        episodes = _next_slice(space) if space else []
        if not (space and episodes):
            return False
        known = known_of(space, episodes[0].subject_id)
        comparer, answers = Comparer(), Answers(episodes, access.org.language)
        stored = load_meanings(comparer, known)
        Echoes(access, space).warm_index()
    sifted = {
        e: sift(comparer, *sides_of(answers.whole(e).content), day_of(access, e)) for e in episodes
    }
    texts = [each.memory.content for each in known if each.is_active]
    for statement in (s for found in sifted.values() for s in found.statements):
        comparer.sentences(comparer.nearest(statement.text, texts))  # Before the lock is taken.

    with org_transaction(access.org.id):
        lock_spaces([space])
        if (space := readable_space(space_id)) is None:
            return False
        with Writing(access, space.soul) as writing:
            facts = Facts(writing, space, episodes[0].subject_id, comparer)
            _keep(writing, facts, sifted, answers)
            store_meanings(comparer, facts.known, stored)
        return episodes_at(space, Stage.NEW, Stage.OLD).exists()


def _next_slice(space: Space) -> list[Memory]:
    """Of one speaker."""
    found = list(episodes_at(space, Stage.NEW, Stage.OLD)[:SLICE_EPISODES])
    theirs = [episode for episode in found if episode.subject_id == found[0].subject_id]
    starts = accumulate((len(episode.content) for episode in theirs), initial=0)
    return [e for e, start in zip(theirs, starts, strict=False) if start < SLICE_CHARACTERS]


def _keep(writing: Writing, facts: Facts, sifted: dict[Memory, Sifted], answers: Answers) -> None:
    access, space, contents = writing.access, facts.space, {e.id: e.content for e in sifted}
    rows = Reading.objects.filter(memory__in=contents)
    old = set(rows.filter(stage=Stage.OLD).values_list("memory", flat=True))
    has_model, is_reviewed = Engine.objects.exists(), policy_of(access.org).reviews(space.scopes)
    echoes = Echoes(access, space)
    # Asked before anything is learnt, since a promise outlasts an answer that these words outdate.
    current = {answer for answer in answers.all if are_current([answer])}
    for episode in episodes_at(space, Stage.NEW, Stage.OLD).filter(id__in=contents):
        if episode.content != contents[episode.id]:  # It was redacted, and waits to be read again.
            continue
        if is_reviewed or not is_readable(episode):
            rows.filter(memory=episode).update(stage=Stage.DONE)
            continue
        episode.space, found = space, sifted[episode]
        changes = [each for each in found.doubtful if facts.bears_on_known(each, episode)]
        statements = [s for s in [*found.statements, *changes] if not echoes.has(s, episode)]
        if episode.id in old:
            statements = mending.mend(writing, facts, episode, statements)
        for statement in statements:
            is_promise = is_agents_promise(statement.details.metadata)
            behind = answers.behind(statement.quotation, is_the_agents=True) if is_promise else []
            if current.issuperset(behind):
                facts.learn(statement, episode, also_from=behind)
        _close_items(writing, facts, episode, found.resolutions, day_of(access, episode))
        if statements:
            promote(access, episode)
        # The model reads the past only when an admin asks, as that may cost a great deal.
        stage = Stage.QUEUED if has_model and episode.id not in old else Stage.CLASSIFIED
        count = len(drawn_from_episodes(space, [episode])) if statements or old else 0
        rows.filter(memory=episode).update(stage=stage, facts=count)
    if has_model and contents.keys() - old:
        enqueue(access, MODEL_JOB, space.id)


def _close_items(
    writing: Writing, facts: Facts, episode: Memory, resolutions: Sequence[str], today: date
) -> None:
    """One sentence may close both a problem and the promise to mend it."""
    for sentence, kind in product(resolutions, ITEM_KINDS):
        items = {
            known.words: known.memory
            for known in facts.known
            if known.is_active and known.said_at < episode.occurred_at
            if (details := known.details).is_open and details.kind == kind
        }
        if closed := facts.comparer.closed_by(sentence, list(items)):
            close_item(writing.changing, items[closed], today)
