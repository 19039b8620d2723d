"""Skills, self-images and scores in one space, whose lock the caller holds."""

from collections.abc import Mapping

from django.db.models import F
from django.utils import timezone

from memory.learning import levels
from memory.learning.models import Evaluation, SelfImage, Skill
from memory.models import Memory, Space
from orgs.encryption.fields import digests_of
from soulkeep.lib.prepared import insert

EVALUATIONS_KEPT = 100


def grant_xp(space: Space, skills: Mapping[str, Memory | None], xp: int) -> None:
    """`skills` gives each name with the memory that has it, unless it is no user's word."""
    now, names = timezone.now(), {levels.skill_key(name): name for name in skills}
    held = Skill.objects.filter(space=space, key_digest__in=digests_of(names, [space]))
    known = {skill.key: skill for skill in held}
    for key, name in names.items():
        skill = known.get(key) or Skill(
            org_id=space.org_id, space=space, key=key, name=name, last_used_at=now
        )
        skill.level, skill.xp, skill.xp_to_next = skill.standing_at(now).plus(xp)
        skill.space, skill.last_used_at = space, now
        if key not in known or skill.anchor_id:  # The latest outlasts a retention rule.
            skill.anchor = skills[name]
        skill.save()


def add_evidence(space: Space, domain: str, evidence: int, anchor: Memory | None = None) -> None:
    same = SelfImage.objects.filter(space=space, domain_digest__in=digests_of([domain], [space]))
    if not same.update(evidence=F("evidence") + evidence):
        new = {"anchor_id": anchor and anchor.id, "domain": domain, "evidence": evidence}
        insert([SelfImage(org_id=space.org_id, space=space, **new)])


def keep_scores(space: Space, rubric: str, score: float, criteria: Mapping[str, float]) -> None:
    row = {"rubric": rubric, "score": score, "criteria": criteria}
    insert([Evaluation(org_id=space.org_id, space=space, **row)])
    newest = Evaluation.objects.filter(space=space).order_by("-created_at")
    Evaluation.objects.filter(id__in=newest[EVALUATIONS_KEPT:].values("id")).delete()
