"""Skills, self-images and scores in one space, whose lock the caller holds."""

from collections.abc import Mapping

from django.utils import timezone

from memory.learning import levels
from memory.learning.models import Evaluation, Skill
from memory.models import Memory, Space
from soulkeep.lib.prepared import fetch, insert

EVALUATIONS_KEPT = 100

# The ORM's upsert can replace a value, but not add to it.
_ADD_EVIDENCE = """
INSERT INTO cognition_selfimage AS image
    (id, org_id, created_at, space_id, anchor_id, domain, evidence)
VALUES (gen_random_uuid(), %s, %s, %s, %s, %s, %s)
ON CONFLICT (org_id, space_id, domain) DO UPDATE SET evidence = image.evidence + excluded.evidence
RETURNING id
"""


def grant_xp(space: Space, skills: Mapping[str, Memory | None], xp: int) -> None:
    """`skills` gives each name with the memory that has it, unless it is no user's word."""
    now, names = timezone.now(), {levels.skill_key(name): name for name in skills}
    known = {skill.key: skill for skill in Skill.objects.filter(space=space, key__in=names)}
    for key, name in names.items():
        skill = known.get(key) or Skill(
            org_id=space.org_id, space=space, key=key, name=name, last_used_at=now
        )
        skill.level, skill.xp, skill.xp_to_next = skill.standing_at(now).plus(xp)
        skill.last_used_at = now
        if key not in known or skill.anchor_id:  # The latest outlasts a retention rule.
            skill.anchor = skills[name]
        skill.save()


def add_evidence(space: Space, domain: str, evidence: int, anchor: Memory | None = None) -> None:
    fetch(
        _ADD_EVIDENCE,
        [space.org_id, timezone.now(), space.id, anchor and anchor.id, domain, evidence],
    )


def keep_scores(space: Space, rubric: str, score: float, criteria: Mapping[str, float]) -> None:
    row = {"rubric": rubric, "score": score, "criteria": criteria}
    insert([Evaluation(org_id=space.org_id, space=space, **row)])
    newest = Evaluation.objects.filter(space=space).order_by("-created_at")
    Evaluation.objects.filter(id__in=newest[EVALUATIONS_KEPT:].values("id")).delete()
