"""Scoring a reply on request, and drawing a lesson from a very good or very poor one."""

from memory.dreaming.selectors.health import NOTE_PREFIX
from memory.learning import rubrics
from memory.learning.language.words import sentences_of
from memory.learning.levels import skill_key
from memory.learning.models import SelfImage
from memory.learning.schemas.learning import Criterion, Evaluated, Learned, Lesson, Sides
from memory.learning.services import growth
from memory.learning.services.drift import note_streak
from memory.learning.services.exchanges import Setting, setting_of
from memory.models import DEFAULT_DOMAIN, PROCEDURAL, Memory
from memory.write import Origin, Writing
from orgs.access import Access, in_org

QUOTED_CHARACTERS = 200


class _Evaluation:
    def __init__(self, setting: Setting, writing: Writing, sides: Sides) -> None:
        self.setting, self.writing, access = setting, writing, setting.access
        self.domain = sides.domain or _usual_domain(setting)
        self.scores = rubrics.score(setting.said, setting.reply, self.domain, access.org.language)
        overall = self.scores.overall
        text = f"{NOTE_PREFIX}{overall:.2f} as {self.domain}. {self.scores.learning}"
        self.note(text, importance=max(3, int(8 * overall)), xp=int(20 * (0.5 + overall)))
        self.history = growth.keep_scores(setting.space, self.scores)
        note_streak(access, setting.soul, self.history)

    def note(self, text: str, *, importance: int, xp: int, confidence: float = 1) -> Memory:
        memory = self.setting.memory(
            content=text,
            layer=PROCEDURAL,
            domain=DEFAULT_DOMAIN,
            importance=importance,
            confidence=confidence,
        )
        self.writing.add([memory], Origin.PERSON)
        anchor = None if self.domain in rubrics.RUBRICS else memory
        growth.grant_xp(self.setting.space, {self.domain: anchor}, xp)
        return memory


@in_org
def evaluate(access: Access, reference: str, sides: Sides) -> Evaluated:
    setting = setting_of(access, reference, sides)
    with Writing(setting.access, setting.soul) as writing:
        evaluation = _Evaluation(setting, writing, sides)
    scores = evaluation.scores
    return Evaluated.of(
        scores,
        overall_score=scores.overall,
        criteria=[
            Criterion(name=name, score=score, passed=score >= rubrics.PASS_MARK)
            for name, score in scores.criteria.items()
        ],
        eval_history_size=len(evaluation.history),
    )


@in_org
def learn(access: Access, reference: str, sides: Sides) -> Learned:
    setting = setting_of(access, reference, sides)
    with Writing(setting.access, setting.soul) as writing:
        return _lesson_from(_Evaluation(setting, writing, sides))


def _lesson_from(evaluation: _Evaluation) -> Learned:
    score, domain = evaluation.scores.overall, evaluation.domain
    confidence = rubrics.lesson_confidence(score)
    if confidence is None:
        bounds = f"{rubrics.FAILURE} or less, or {rubrics.SUCCESS} or more"
        return Learned(
            learning_event=None, reason=f"It scored {score:.2f}; a lesson needs {bounds}."
        )
    kind = "Success" if score >= rubrics.SUCCESS else "Failure"
    asked = next(iter(sentences_of(evaluation.setting.said)), "")[:QUOTED_CHARACTERS]
    text = f"{kind} pattern: as {domain}, answering “{asked}”. {evaluation.scores.learning}"
    xp = max(1, int(20 * (0.5 + score) * confidence))
    memory = evaluation.note(text, importance=7, xp=xp, confidence=confidence)
    evaluation.writing.signed["lesson"] = str(memory.public_id)
    lesson = Lesson(
        id=memory.public_id,
        lesson=text,
        domain=domain,
        score=score,
        confidence=confidence,
        skill_id=skill_key(domain),
    )
    return Learned(learning_event=lesson, reason=None)


def _usual_domain(setting: Setting) -> str:
    images = SelfImage.objects.filter(space=setting.space, domain__in=rubrics.RUBRICS)
    top = images.order_by("-evidence").first()
    return top.domain if top else rubrics.DEFAULT_RUBRIC
