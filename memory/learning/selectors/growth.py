"""What a soul has learnt of itself, in the spaces in view."""

from collections import Counter

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from memory.learning.levels import Standing, skill_key
from memory.learning.models import Event, Insight, SelfImage, Skill
from memory.learning.rubrics import self_confidence
from memory.learning.schemas.learning import SelfImageOut, SelfModel, SkillOut, Skills
from memory.models import Item, Memory
from memory.selectors.attachments import items_in
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from souls.models import Soul
from souls.selectors.souls import access_soul

MOST_IMAGES = 20
INSIGHT_NOTE = "self_insight"


def anchor_is_shown(view: View) -> Q:
    """A row's words are withheld whenever the memory that they came from is."""
    return Q(anchor=None) | Q(Exists(Memory.objects.filter(view.servable, id=OuterRef("anchor"))))


def _in(view: View) -> Q:
    return Q(space__in=view.spaces) & anchor_is_shown(view)


@in_org
def list_skills(access: Access, reference: str, user_id: str | None) -> Skills:
    view = open_view(access, reference, user_id)
    return skills_in(view, access_soul(view.access, reference))


def skills_in(view: View, soul: Soul) -> Skills:
    """Most practised first. One that several spaces have stands as high as in any."""
    now, best = timezone.now(), {skill_key(name): (Standing(), name) for name in soul.skills}
    for skill in Skill.objects.filter(_in(view)):
        own = (skill.standing_at(now), skill.name)
        best[skill.key] = max(best.get(skill.key, own), own)
    for brought in (item.body for item in items_in(view, Item.Kind.SKILL)):
        own = (Standing(*(brought[field] for field in Standing._fields)), brought["name"])
        key = skill_key(brought["name"])
        best[key] = max(best.get(key, own), own)
    skills = [SkillOut(id=key, name=name, **held._asdict()) for key, (held, name) in best.items()]
    return Skills(total=len(skills), skills=sorted(skills, key=lambda s: (-s.level, -s.xp, s.id)))


@in_org
def describe_self(access: Access, reference: str, user_id: str | None) -> SelfModel:
    return self_model_in(open_view(access, reference, user_id))


def self_model_in(view: View) -> SelfModel:
    totals = Counter[str]()
    for domain, evidence in SelfImage.objects.filter(_in(view)).values_list("domain", "evidence"):
        totals[domain] += evidence
    insights = Insight.objects.filter(_in(view)).order_by("space__owner", "-created_at")
    insight = insights.values_list("text", flat=True).first()
    for item in items_in(view, Item.Kind.SELF_IMAGE, Item.Kind.NOTE):
        if item.kind == Item.Kind.SELF_IMAGE:
            totals[item.key] += item.body["evidence_count"]
        elif item.key == INSIGHT_NOTE:
            insight = insight or item.body
    images = [
        SelfImageOut(domain=domain, confidence=self_confidence(total), evidence_count=total)
        for domain, total in sorted(totals.items(), key=lambda t: (-t[1], t[0]))[:MOST_IMAGES]
    ]
    return SelfModel(self_images=images, self_insight=insight)


def events_in(view: View) -> QuerySet[Event]:
    """Latest first, with the fields of `EventOut`."""
    counted = Q(episodes__memory__in=Memory.objects.filter(view.servable, space__in=view.spaces))
    moment = "episodes__memory__occurred_at"
    events = Event.objects.filter(_in(view), counted).annotate(
        episode_count=Count("episodes__event"), started_at=Min(moment), last_updated=Max(moment)
    )
    return events.order_by("-last_updated", "-id")
