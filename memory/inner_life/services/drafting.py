"""From a founder's answers to a draft that they can review. Nothing is stored."""

from django.utils import timezone

from memory.inner_life import interview
from memory.inner_life.schemas.founding import (
    Answers,
    Charter,
    Draft,
    Interview,
    QuestionOut,
    RoundOut,
)
from memory.inner_life.seed_file import pairs
from memory.inner_life.seed_layout import fitted, identity_seed
from memory.inner_life.stance import Commitments
from memory.inner_life.tasks import Founding, is_grounded
from memory.inner_life.wording import shortened
from memory.llm.judging import screened
from memory.llm.services import think_if_able
from memory.llm.tasks import parsed
from orgs.access import Access
from orgs.screening import Screen
from orgs.services.jobs import Setback

BY_MODEL = "The language model worded these from your answers; check that they say what you meant."


def questions() -> Interview:
    def asked(question: interview.Question) -> QuestionOut:
        return QuestionOut.of(
            question, is_required=Answers.model_fields[question.field].is_required()
        )

    rounds = [RoundOut.of(r, questions=list(map(asked, r.questions))) for r in interview.ROUNDS]
    return Interview(rounds=rounds)


def draft_charter(access: Access, answers: Answers) -> Draft:
    access.require_admin("found souls")
    given = dict(Screen.of(access.org).value(answers))
    axioms, notes = interview.axioms_from(given)
    persona = interview.persona_from(given)
    if worded := _by_model(access, given):
        axioms, persona, notes = worded.axioms, worded.persona, [BY_MODEL]
    for number, axiom in enumerate(axioms, 1):
        if rival := Commitments(axioms[: number - 1], access.org.language).broken_by(axiom):
            notes.append(f"Axioms {rival} and {number} may pull against each other.")
    kept = {field: given[field].strip() for field in ("name", "founder", "tension")}
    charter = Charter.of(persona=persona, axioms=axioms, **kept)
    return Draft(charter=charter, seed=first_seed(access, charter), notes=notes)


def first_seed(access: Access, charter: Charter) -> str:
    blank = {"core_values": [], "archetype": "", "role": ""}
    brief = charter.model_dump() | blank | {"persona": shortened(charter.persona, 250)}
    today = timezone.now().astimezone(access.org.zone).date()
    seed = identity_seed(brief, creator=access.org.name, born=today)
    for block, name, text in [
        ("BONDS", "founder", charter.founder),
        ("SHADOW", "open", charter.tension),
    ]:
        seed.blocks[block] = [pairs({name: shortened(text, 120)})] * bool(text)
    return fitted(seed, [], []).text


def _by_model(access: Access, answers: dict[str, str]) -> Founding | None:
    """It is not shown what the founder said of themselves, which everyone would then read."""
    shown = {q.text: answers[q.field] for q in interview.QUESTIONS if q.field != "founder"}
    language = access.org.language

    def judge(answer: str) -> Founding:
        found = Founding.model_validate(screened(access, parsed(answer, Founding).model_dump()))
        if not is_grounded(answers["limits"], found.axioms, language, 0.5):
            raise Setback("The model's axioms leave out the hard limits.")
        return found

    return think_if_able(access, Founding.prompt(shown), judge)
