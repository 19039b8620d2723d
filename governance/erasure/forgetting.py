"""`forget`: erasing the memories that a request picks, and the same words elsewhere."""

from collections.abc import Iterable, Sequence
from itertools import islice
from uuid import UUID

from django.conf import settings

from governance.erasure.erasure import Erasure
from governance.erasure.matches import Elsewhere, Match, memory_matches
from governance.peers.selectors import erasure_receipt
from memory.agency.models import Task
from memory.answers.showing import text_of, with_answers
from memory.context.models import Call
from memory.context.selectors.calls import calls_for
from memory.facts.grounds import grounds_of
from memory.governing_schemas import Forgetting, Forgotten, MatchOut
from memory.models import Memory, Space, Trace
from memory.read_log import note_ids_read
from memory.selectors.forgetting import chosen_by, words_of
from memory.selectors.memories import inspect_memory
from memory.selectors.spaces import View, open_own_view, open_view
from orgs.access import Access, in_org
from orgs.locks import lock_for_erasure
from orgs.selectors.oversight import is_on_hold, require_no_hold
from orgs.services.erasure_list import list_erasure
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Forbidden, TooLarge
from souls.models import Mutation, Relationship

FORGOTTEN = "memory.forgotten"


@in_org
def forget(access: Access, reference: str, asked: Forgetting) -> Forgotten:
    view = open_view(access, reference, asked.user_id, company=asked.company)
    soul, words = view.one_soul, words_of(view, asked)
    if asked.identity and (asked.user_id or asked.company or not view.access.is_admin):
        raise Forbidden("Only an admin, naming nobody, can erase from a soul's identity.")
    found = list(Elsewhere(view, asked, words).matches()) if words and not soul.is_root else []
    found += memory_matches(within_limit(chosen_by(view, asked, words)))
    if asked.only is None:
        chosen = [match for match in found if asked.identity or not match.is_of_identity]
    else:
        only = set(asked.only)
        chosen = [match for match in found if match.id in only]
    # Nothing in the answer may depend on what a withheld reply says.
    known = [match for match in chosen if match.kind != "withheld"]
    erasure = _erasure_of(access, known, is_preview=not asked.apply or known != chosen)
    whole = _erasure_of(access, chosen) if asked.apply and known != chosen else None
    result = conclude(view.access, erasure, asked.apply, whole=whole, soul=str(soul.id))
    result.axioms_kept = sum(map(words, soul.axioms)) if words else 0
    ids = {match.id for match in chosen}
    result.identity_kept = sum(m.kind == "identity" and m.id not in ids for m in found)
    if not asked.apply:
        _describe(result, view, erasure, found, ids, asked.limit)
    return result


def _erasure_of(access: Access, chosen: Sequence[Match], *, is_preview: bool = False) -> Erasure:
    """With a fact go the sentences that it was drawn from."""
    ids = {memory_id for match in chosen for memory_id in match.memories}
    traces = [match.trace for match in chosen if match.trace]
    erasure = Erasure(access, memories=ids, traces=traces, is_preview=True)
    grounds = grounds_of(ids, erasure.going, access.org.language)
    if grounds.sentences or not is_preview:
        erasure = Erasure(
            access,
            memories=ids,
            sentences=grounds.sentences,
            sparing=grounds.unrelated,
            traces=traces,
            is_preview=is_preview,
        )
    for match in chosen:
        if match.take:
            match.take(erasure)
    return erasure


def _describe(
    result: Forgotten,
    view: View,
    erasure: Erasure,
    found: Sequence[Match],
    chosen: set[str],
    limit: int,
) -> None:
    """List the matches, and as much of what would go with them as the caller may read."""
    listed, going = found[:limit], erasure.going
    matched = {i for match in found if match.kind == "memory" for i in match.memories}
    others = sorted(going - matched)[:limit]
    cut = {memory.id for memory in erasure.rewritten}
    wanted = [*(m.memories[0] for m in listed if m.kind == "memory"), *others, *cut]
    readable = with_answers(Memory.objects.filter(view.stored), view).select_related("space")
    memories = {m.id: m for chunk in chunks(wanted) for m in readable.filter(id__in=chunk)}
    for match in listed:
        out = MatchOut(id=match.id, kind=match.kind, text=match.text, goes=match.id in chosen)
        if match.kind in {"decision", "proposal"}:
            out.goes = erasure.takes(match.id)
        elif match.kind == "memory":
            if (memory := memories.get(match.memories[0])) is None:
                continue
            out.text, out.layer, out.state = text_of(memory), memory.layer, memory.state
            out.scope, out.goes = memory.space.scopes, memory.id in going
        result.matches.append(out)
    result.unlisted = len(found) - len(listed)
    shown = [memories[i] for i in others if i in memories and not memories[i].exchange_id]
    said = [s for i in sorted(cut) if i in memories for s in erasure.sentences_of(memories[i])]
    result.dependents = list(dict.fromkeys([*map(text_of, shown), *said]))
    result.identity_lost = erasure.lost_by(view.one_soul) if view.access.is_admin else []
    note_ids_read(view.access, [memory.public_id for memory in memories.values()])


@in_org
def forget_own(access: Access, memory_id: UUID | None) -> Forgotten:
    """One of the caller's personal memories, or all; even in souls that they can no longer use."""
    view = open_own_view(access)
    view = view._replace(spaces=[space for space in view.spaces if space.owner_id])
    if memory_id:
        chosen = memory_matches([inspect_memory(view, memory_id).id])
        return conclude(access, _erasure_of(access, chosen), apply=True)
    lock_org(access)
    lock_for_erasure(access, person=access.person)
    require_no_hold(access, access.person)
    own = Memory.objects.filter(space__in=view.spaces).values_list("id", flat=True)
    within_limit(own.iterator())
    traces = Trace.objects.filter(space__in=view.spaces).values_list("id", flat=True)
    erasure = Erasure(access, memories=own, traces=traces, spaces=view.spaces)
    erasure.attachments_of(access.person_id)
    erasure.blank(Call.objects.filter(calls_for(access, None)), "conversation", bool)
    erasure.blank(Task.objects.filter(person=access.person), "goal", bool)
    proposals = Mutation.objects.filter(person=access.person, trait="human")
    held = Relationship.objects.filter(person=access.person)
    for soul_id in sorted({m.soul_id for m in proposals} | {r.soul_id for r in held}):
        erasure.of_soul(soul_id).proposals_with(bool, proposals)
        erasure.of_soul(soul_id).core_text(bool, access.person_id)
    spaces = Space.objects.filter(owner=access.person, id__in=[s.id for s in view.spaces])
    erasure.empty_spaces(access.person_id, spaces)
    result = conclude(access, erasure, apply=True)
    if not result.receipt:  # Nothing was here, but a deleted soul's archive may have some.
        list_erasure(access, vacated_person=access.person_id)
    return result


def conclude(
    access: Access, erasure: Erasure, apply: bool, *, whole: Erasure | None = None, **named: str
) -> Forgotten:
    """Carry it out, with a receipt, unless it is a preview. A `whole` takes more than is told."""
    layers, also, receipt = erasure.layers, erasure.also, None
    if erasure.rewritten:
        also["redacted"] = sum(not memory.exchange_id for memory in erasure.rewritten)
    done = whole or erasure
    done.hold_if(bool(also) and is_on_hold(access.person))
    is_held = done.is_held
    if apply and (layers or also or whole):
        done.carry_out()
        summary = {**named, "count": layers.total(), "also": also}
        receipt = erasure_receipt(access, journal(access, FORGOTTEN, summary))
    return Forgotten(
        applied=apply,
        count=layers.total(),
        layers=dict(layers),
        also=also,
        is_held=is_held,
        receipt=receipt,
    )


def within_limit(ids: Iterable[int]) -> list[int]:
    most = settings.LIMITS.forget_size
    found = list(islice(ids, most + 1))
    if len(found) > most:
        raise TooLarge(
            f"That is over {most:,} memories (SOULKEEP_LIMIT_FORGET_SIZE); forget them in parts, "
            "by `before`."
        )
    return found
