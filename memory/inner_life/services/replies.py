"""Checking a reply against what its reader may recall."""

from datetime import timedelta

from django.utils import timezone

from memory.answers.showing import text_of, with_answers
from memory.answers.voices import evidence_in
from memory.inner_life import claims, hollowness
from memory.inner_life.claims import Claim, Evidence
from memory.inner_life.models import ReplyCheck
from memory.inner_life.schemas.people import CheckedClaim, CheckedReply, Reply
from memory.inner_life.tasks import Rulings
from memory.learning.language.words import sides_of
from memory.llm.services import think_if_able
from memory.llm.tasks import parsed
from memory.models import EPISODIC, Memory
from memory.read_log import note_ids_read
from memory.recall.search import search_in
from memory.schemas import RecallQuery
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.tenancy import org_transaction

# Many of those recalled may be only the agent's own words.
RECALLED_FOR_A_CLAIM, KEPT_FOR_A_CLAIM = 20, 5
KEPT = timedelta(days=30)


def check_reply(access: Access, reference: str, asked: Reply) -> CheckedReply:
    language = access.org.language
    with org_transaction(access.org.id):
        view = open_view(access, reference, asked.user_id, asked.audience, company=asked.company)
        earlier = _earlier_replies(view) if asked.earlier_replies is None else asked.earlier_replies
    found = claims.claims_in(asked.reply, language)
    evidence = [_evidence_for(view, claim) for claim in found[: claims.MOST_CLAIMS]]
    checked = []
    for claim, memories in zip(found, evidence, strict=False):
        verdict, ids = claims.judged(claim, memories, language)
        checked.append(CheckedClaim.of(claim, verdict=verdict, memory_ids=ids))
    if asked.with_model:
        _ask_model(access, checked, evidence)
    parts = hollowness.hollow_parts(asked.reply, asked.user_input, earlier)
    score = round(sum(parts.values()), 2)
    result = CheckedReply(
        claims=checked,
        unchecked=len(found) - len(checked),
        caveat=claims.CAVEAT if claims.needs_caveat([c.verdict for c in checked]) else None,
        hollowness=score,
        hollow_parts=parts,
        hint=hollowness.HINT if score > hollowness.HOLLOW else None,
    )
    note_ids_read(view.access, list({i: None for claim in checked for i in claim.memory_ids}))
    if result.caveat or score > hollowness.NOTABLE:
        _record(view.access, view, result)
    return result


def _earlier_replies(view: View) -> list[str]:
    own = [space for space in view.spaces if space.owner and space.owner == view.access.person]
    episodes = Memory.objects.filter(view.servable, space__in=own, layer=EPISODIC).order_by("-id")
    texts = map(text_of, with_answers(episodes, view)[: hollowness.REPLIES_COMPARED])
    return [reply for text in reversed(list(texts)) if (reply := sides_of(text)[1])]


def _evidence_for(view: View, claim: Claim) -> list[Evidence]:
    query = RecallQuery.of(query=claim.gist, limit=RECALLED_FOR_A_CLAIM)
    found, zone = search_in(view, query), view.access.org.zone
    with org_transaction(view.access.org.id):
        recalled = Memory.objects.filter(public_id__in=[memory.id for memory in found])
        outdated = set(recalled.exclude(overtaken_by=None).values_list("public_id", flat=True))
    return [
        Evidence(memory.id, text, memory.occurred_at.astimezone(zone))
        for memory in found
        if memory.id not in outdated and (text := evidence_in(memory))
    ][:KEPT_FOR_A_CLAIM]


def _ask_model(access: Access, checked: list[CheckedClaim], evidence: list[list[Evidence]]) -> None:
    """It sees meanings where the rules see words, so its ruling stands if it names a memory."""
    memories = list(dict.fromkeys(memory for found in evidence for memory in found))
    if not memories:
        return
    rulings = think_if_able(
        access,
        Rulings.prompt([claim.text for claim in checked], [m.content for m in memories]),
        lambda answer: parsed(answer, Rulings).by_claim(len(checked), len(memories)),
    )
    for place, (verdict, memory) in (rulings or {}).items():
        checked[place].verdict, checked[place].memory_ids = verdict, [memories[memory].id]


@in_org
def _record(access: Access, view: View, result: CheckedReply) -> None:
    """For the activity feed of whoever the reply was for."""
    if access.person and access.person.is_paused:
        return
    whose = {"soul": view.one_soul, "person": access.person}
    ReplyCheck.objects.filter(created_at__lt=timezone.now() - KEPT, **whose).delete()
    verdicts = [claim.verdict for claim in result.claims] if result.caveat else []
    ReplyCheck.objects.create(
        org=access.org,
        actor=access.actor,
        contradicted=verdicts.count("contradicted"),
        unsupported=verdicts.count("unsupported"),
        hollowness=result.hollowness,
        **whose,
    )
