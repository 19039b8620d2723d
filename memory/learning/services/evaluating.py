"""Having the org's model judge a reply, and drawing a lesson from a very good or very poor one."""

from typing import NamedTuple

from django.db import transaction

from memory.learning import rubrics
from memory.learning.language.words import sentences_of
from memory.learning.levels import skill_key
from memory.learning.models import Evaluation, SelfImage
from memory.learning.schemas.learning import Criterion, Evaluated, Learned, Lesson, Sides
from memory.learning.services import growth
from memory.learning.services.exchanges import Setting, setting_of
from memory.llm.judging import screened
from memory.llm.services import think
from memory.llm.tasks import parsed
from memory.llm.verdicts import Verdict
from memory.models import DEFAULT_DOMAIN, PROCEDURAL
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.encryption.fields import digests_of
from orgs.services.jobs import Postponed, Setback

QUOTED_CHARACTERS = 200
NO_MODEL = "This org has no language model."


class Judgement(NamedTuple):
    domain: str
    verdict: Verdict | None
    # Why there is no verdict.
    obstacle: str = ""

    @property
    def unjudged(self) -> list[str]:
        judged = self.verdict.judged if self.verdict else {}
        return [name for name in rubrics.criteria_of(self.domain) if name not in judged]

    @property
    def excuse(self) -> str:
        return f"Could not judge {', '.join(self.unjudged)}. {self.obstacle}"


def judge(access: Access, reference: str, sides: Sides) -> Judgement:
    """It writes nothing, and is apart from what does since no transaction may wait for a model."""
    said, reply, domain = _admitted(access, reference, sides)
    criteria = rubrics.criteria_of(domain)

    def read(answer: str) -> Verdict:
        verdict = parsed(answer, Verdict).within(criteria)
        return verdict.model_copy(update={"learning": screened(access, verdict.learning)})

    try:
        verdict = think(access, Verdict.prompt(said, reply, criteria), read)
    except (Postponed, Setback) as failure:
        return Judgement(domain, None, str(failure))
    return Judgement(domain, verdict, "" if verdict else NO_MODEL)


@in_org
def _admitted(access: Access, reference: str, sides: Sides) -> tuple[str, str, str]:
    """Whatever would refuse the write refuses it here, before a model is sent the words."""
    setting = setting_of(access, reference, sides)
    domain = sides.domain or _usual_domain(setting)
    transaction.set_rollback(True)
    return setting.said, setting.reply, domain


def evaluate(access: Access, reference: str, sides: Sides) -> Evaluated:
    return keep_evaluation(access, reference, sides, judge(access, reference, sides))


def learn(access: Access, reference: str, sides: Sides) -> Learned:
    return keep_lesson(access, reference, sides, judge(access, reference, sides))


@in_org
def keep_evaluation(
    access: Access, reference: str, sides: Sides, judgement: Judgement
) -> Evaluated:
    setting, verdict = setting_of(access, reference, sides), judgement.verdict
    if verdict:
        with Writing(setting.access, setting.soul, "reply.evaluated"):
            _keep_scores(setting, judgement.domain, verdict)
    return Evaluated(
        rubric=rubrics.rubric_of(judgement.domain),
        overall_score=verdict.overall if verdict else 0,
        criteria=[
            Criterion(name=name, score=score, passed=score >= rubrics.PASS_MARK)
            for name, score in (verdict.judged if verdict else {}).items()
        ],
        unjudged=judgement.unjudged,
        learning=verdict.learning if verdict else judgement.excuse,
        eval_history_size=Evaluation.objects.filter(space=setting.space).count(),
    )


@in_org
def keep_lesson(access: Access, reference: str, sides: Sides, judgement: Judgement) -> Learned:
    setting, (domain, verdict, _) = setting_of(access, reference, sides), judgement
    lesson, reason = None, judgement.excuse
    if verdict:
        with Writing(setting.access, setting.soul, "reply.evaluated") as writing:
            _keep_scores(setting, domain, verdict)
            lesson = _lesson_from(setting, writing, domain, verdict)
        bounds = f"{rubrics.FAILURE} or less, or {rubrics.SUCCESS} or more"
        reason = f"It scored {verdict.overall:.2f}; a lesson needs {bounds}."
    return Learned(
        learning_event=lesson, reason=None if lesson else reason, unjudged=judgement.unjudged
    )


def _keep_scores(setting: Setting, domain: str, verdict: Verdict) -> None:
    """The skill is the rubric's, as a domain may be a user's word with no memory to hang from."""
    rubric = rubrics.rubric_of(domain)
    growth.keep_scores(setting.space, rubric, verdict.overall, verdict.judged)
    growth.grant_xp(setting.space, {rubric: None}, int(20 * (0.5 + verdict.overall)))


def _lesson_from(
    setting: Setting, writing: Writing, domain: str, verdict: Verdict
) -> Lesson | None:
    score = verdict.overall
    if (confidence := rubrics.lesson_confidence(score)) is None:
        return None
    kind = "Success" if score >= rubrics.SUCCESS else "Failure"
    asked = next(iter(sentences_of(setting.said)), "")[:QUOTED_CHARACTERS]
    memory = setting.memory(
        content=f"{kind} pattern: as {domain}, answering “{asked}”. {verdict.learning}".strip(),
        layer=PROCEDURAL,
        domain=DEFAULT_DOMAIN,
        importance=7,
        confidence=confidence,
    )
    writing.add([memory], Origin.PERSON)
    writing.signed["lesson"] = str(memory.public_id)
    anchor = None if domain in rubrics.RUBRICS else memory
    growth.grant_xp(setting.space, {domain: anchor}, max(1, int(20 * (0.5 + score) * confidence)))
    return Lesson(
        id=memory.public_id,
        lesson=memory.content,
        domain=domain,
        score=score,
        confidence=confidence,
        skill_id=skill_key(domain),
    )


def _usual_domain(setting: Setting) -> str:
    known = digests_of(rubrics.RUBRICS, [setting.space])
    images = SelfImage.objects.filter(space=setting.space, domain_digest__in=known)
    top = images.order_by("-evidence").first()
    return top.domain if top else rubrics.DEFAULT_RUBRIC
