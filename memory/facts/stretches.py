"""What a language model reads in one call, and when a conversation is ripe for it."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from django.utils import timezone

from memory.answers.learning import Answers
from memory.dreaming.selectors.material import PLAIN
from memory.facts.asking import Line, Noted, Speaker
from memory.facts.comparing import Comparer
from memory.facts.selectors import Known, day_of, episodes_at
from memory.facts.statements import Reader
from memory.learning.language.words import sides_of
from memory.learning.models import Reading
from memory.models import EPISODIC, EVIDENCE, Memory, Space
from orgs.access import Access

MOST_EPISODES, MOST_CHARACTERS = 20, 40_000
MOST_RESULTS, MOST_FACTS = 20, 40
# A longer line is cut. The classifier has read its sentences all the same.
LINE_CHARACTERS = {Speaker.USER: 8000, Speaker.AGENT: 2000, Speaker.TOOL: 1000}
# A conversation has paused once it is quiet for this many times its own longest gap.
PATIENCE, SHORTEST_QUIET, LONGEST_QUIET = 3, timedelta(seconds=2), timedelta(minutes=5)


class Stretch(NamedTuple):
    episodes: list[Memory]
    lines: list[Line]
    # The episode, or the tool's result, that each line is in.
    holders: list[Memory]
    answers: Answers


def waiting_in(space: Space, most: int) -> list[Memory]:
    """The next episodes of one speaker."""
    found = list(episodes_at(space, Reading.Stage.QUEUED)[:most])
    theirs = [episode for episode in found if episode.subject_id == found[0].subject_id]
    most_shown = sum(LINE_CHARACTERS.values())
    starts = accumulate((min(len(e.content), most_shown) for e in theirs), initial=0)
    return [e for e, start in zip(theirs, starts, strict=False) if start < MOST_CHARACTERS]


def time_until_ripe(space: Space, episodes: Sequence[Memory]) -> timedelta:
    """Nothing says when a chat is over, so its own pace is the guide."""
    theirs = Memory.objects.filter(space=space, subject=episodes[-1].subject_id, layer=EPISODIC)
    recent = theirs.order_by("-id").values_list("id", "conversation", "recorded_at")
    (latest_id, conversation, latest_at), *_ = found = list(recent[:MOST_EPISODES])
    if len(episodes) == MOST_EPISODES or latest_id != episodes[-1].id:
        return timedelta()
    moments = [moment for _, name, moment in found if name == conversation]
    gaps = takewhile(
        LONGEST_QUIET.__gt__, (later - earlier for later, earlier in pairwise(moments))
    )
    quiet = min(max([SHORTEST_QUIET, *(PATIENCE * gap for gap in gaps)]), LONGEST_QUIET)
    return latest_at + quiet - timezone.now()


def stretch_of(access: Access, space: Space, episodes: Sequence[Memory]) -> Stretch:
    """Only what every reader of the space is served may go to the model, with its answers."""
    theirs = Memory.objects.filter(PLAIN, space=space, subject=episodes[0].subject_id)
    plain = set(theirs.filter(id__in=[e.id for e in episodes]).values_list("id", flat=True))
    times = [episode.occurred_at for episode in episodes if episode.id in plain]
    results = list(
        theirs.filter(layer=EVIDENCE, occurred_at__in=times).order_by("id")[:MOST_RESULTS]
    )
    stretch = Stretch(list(episodes), [], [], Answers(episodes, access.org.language))
    for episode in sorted(episodes, key=lambda each: (each.occurred_at, each.id)):
        if episode.id not in plain or (episode.subject and episode.subject.is_paused):
            continue
        said, reply = sides_of(stretch.answers.whole(episode).content)
        tools = [
            (Speaker.TOOL, r.content, r) for r in results if r.occurred_at == episode.occurred_at
        ]
        for speaker, text, holder in [
            (Speaker.USER, said, episode),
            *tools,
            (Speaker.AGENT, reply, episode),
        ]:
            if text.strip():
                holder.space = space
                stretch.lines.append(
                    Line(speaker, day_of(access, episode), text[: LINE_CHARACTERS[speaker]])
                )
                stretch.holders.append(holder)
    return stretch


def is_draft(known: Known, stretch: Stretch) -> bool:
    """A sentence that the classifier took from this stretch, and from no other."""
    ids = {memory.public_id for memory in [*stretch.episodes, *stretch.answers.all]}
    is_whole = known.claim and known.details.read_by == Reader.CLASSIFIER
    return bool(is_whole) and not known.memory.is_pinned and ids >= set(known.memory.sources)


def facts_to_show(comparer: Comparer, known: Sequence[Known], stretch: Stretch) -> list[Known]:
    """The drafts; and of the rest, the open items and then the nearest. Oldest first."""
    drafts = [each for each in known if is_draft(each, stretch)]
    rest = [each for each in known if not is_draft(each, stretch)]
    if len(rest) > MOST_FACTS:
        said = [each.words for each in drafts]
        said += [line.text for line in stretch.lines if line.speaker == Speaker.USER]
        alike = comparer.similarities([each.memory.content for each in rest], said)
        worth = dict(zip(rest, alike.max(axis=1, initial=0), strict=True))
        rest = sorted(rest, key=lambda each: -worth[each] - each.details.is_open)[:MOST_FACTS]
    return sorted([*rest, *drafts], key=lambda each: (each.said_at, each.memory.id))


def as_noted(access: Access, known: Known, stretch: Stretch) -> Noted:
    day = known.said_at.astimezone(access.org.zone).date()
    return Noted(known.memory.content, day, is_draft(known, stretch), known.details.is_open)
