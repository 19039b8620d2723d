"""What a soul could raise with a person, from their own space alone. Nothing is raised twice."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory.dreaming.selectors.material import PLAIN
from memory.facts.items import is_overdue
from memory.facts.statements import AGENT_PROMISED, Details, Owner
from memory.inner_life.models import Contradiction, FollowUp, Theme
from memory.inner_life.selectors.due import ACTIVE_FOR, CORE_CONFIDENCE
from memory.inner_life.wording import shortened
from memory.learning.language.words import sentences_of, sides_of
from memory.llm.selectors import today
from memory.models import EPISODIC, SEMANTIC, Memory, Space
from orgs.access import Access
from orgs.encryption.queries import first_passing, passing

Kind = FollowUp.Kind
QUOTED_BYTES = 200
EPISODES_READ = 100
# After this, asking how something went is too late.
STILL_NEWS = timedelta(days=14)


class Occasion(NamedTuple):
    kind: str
    text: str
    anchor: Memory
    other: Memory | None = None
    theme: Theme | None = None

    @property
    def memories(self) -> list[Memory]:
        return [self.anchor, *([self.other] if self.other else [])]


def occasions_in(access: Access, space: Space) -> dict[str, Occasion]:
    """The most pressing of each kind."""
    plain = Memory.objects.filter(PLAIN, space=space)
    raised = FollowUp.objects.filter(space=space)

    def unraised(kind: str) -> QuerySet[Memory]:
        return plain.exclude(Exists(raised.filter(kind=kind, anchor=OuterRef("id"))))

    def themes(kind: str) -> QuerySet[Theme]:
        was_raised = Exists(raised.filter(kind=kind, theme=OuterRef("id")))
        found = Theme.objects.filter(~was_raised, space=space, anchor__in=unraised(kind))
        return found.select_related("anchor").order_by("-strength", "id")

    finders = [
        _overdue_items(access, unraised(Kind.OVERDUE)),
        _disagreements(space, unraised(Kind.QUESTION), plain),
        _past_plans(access, unraised(Kind.QUESTION)),
        _ideas(themes(Kind.IDEA)),
        _quiet_topics(themes(Kind.THOUGHT)),
        _old_facts(unraised(Kind.RECHECK)),
    ]
    found: dict[str, Occasion] = {}
    for occasion in filter(None, (next(finder, None) for finder in finders)):
        found.setdefault(occasion.kind, occasion)
    return found


def _quoted(text: str) -> str:
    return f"“{shortened(text, QUOTED_BYTES)}”"


def _overdue_items(access: Access, unraised: QuerySet[Memory]) -> Iterator[Occasion]:
    facts, day = unraised.filter(layer=SEMANTIC).exclude(metadata={}), today(access)
    late = facts.filter(passing(facts, lambda metadata: is_overdue(metadata, day), "metadata"))
    for item in sorted(late, key=lambda item: (item.metadata["due"], item.id))[:1]:
        details = Details.of(item.metadata)
        if details.due:
            promise = _quoted(item.content.removeprefix(AGENT_PROMISED))
            asked = "Is it done?" if details.owner == Owner.PERSON else "Has it reached you?"
            yield Occasion(Kind.OVERDUE, f"This was due on {details.due}: {promise} {asked}", item)


def _disagreements(
    space: Space, unraised: QuerySet[Memory], plain: QuerySet[Memory]
) -> Iterator[Occasion]:
    unsettled = Contradiction.objects.filter(
        space=space, status=Contradiction.Status.OPEN, first__in=unraised, second__in=plain
    )
    for found in unsettled.select_related("first", "second").order_by("created_at")[:1]:
        both = " and ".join(_quoted(m.content) for m in (found.first, found.second) if m)
        yield Occasion(
            Kind.QUESTION, f"I have both {both}. Which holds?", found.first, found.second
        )


def _past_plans(access: Access, unraised: QuerySet[Memory]) -> Iterator[Occasion]:
    """Something that they said was still to come, and whose day has now gone by."""
    day = today(access)
    episodes = unraised.filter(layer=EPISODIC, is_surely_overtaken=False).exclude(metadata={})
    newest = episodes.order_by("-id")
    for episode in first_passing(newest, lambda each: "dates" in each.metadata, EPISODES_READ):
        said_on, dates = str(episode.metadata.get("local_date")), episode.metadata["dates"]
        sentences = [s for s in sentences_of(sides_of(episode.content)[0]) if not s.endswith("?")]
        # Any client may write metadata, so none of it is taken on trust.
        for when in (d for d in dates if isinstance(d, dict)) if isinstance(dates, list) else ():
            first, last, words = (str(when.get(name)) for name in ("first", "last", "words"))
            is_past = said_on < first and str(day - STILL_NEWS) <= last < str(day)
            for sentence in (s for s in sentences if is_past and words.lower() in s.lower()):
                text = f"On {said_on} you said {_quoted(sentence)} How did that go?"
                yield Occasion(Kind.QUESTION, text, episode)


def _ideas(themes: QuerySet[Theme]) -> Iterator[Occasion]:
    for theme in themes.filter(dreams__gt=1, is_dormant=False)[:1]:
        text = f"“{theme.label}” keeps coming up. Would it help to write down how we handle it?"
        yield Occasion(Kind.IDEA, text, theme.anchor, theme=theme)


def _quiet_topics(themes: QuerySet[Theme]) -> Iterator[Occasion]:
    for theme in themes.filter(is_dormant=True)[:1]:
        text = f"We have not talked about “{theme.label}” for a month. Is anything still open?"
        yield Occasion(Kind.THOUGHT, text, theme.anchor, theme=theme)


def _old_facts(unraised: QuerySet[Memory]) -> Iterator[Occasion]:
    unsure = Q(confidence__lt=CORE_CONFIDENCE, occurred_at__lt=timezone.now() - ACTIVE_FOR)
    facts = unraised.filter(unsure, layer=SEMANTIC, is_surely_overtaken=False)
    weightiest = facts.order_by("-importance", "id")
    for fact in first_passing(weightiest, lambda each: "status" not in each.metadata, 1):
        text = f"A while ago I noted {_quoted(fact.content)} Is that still right?"
        yield Occasion(Kind.RECHECK, text, fact)
