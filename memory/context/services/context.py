"""Assembling a context: the persona, and what this reader may recall, within a budget."""

from typing import NamedTuple

from django.conf import settings
from django.db.models import Q

from memory.answers.showing import attach_answers
from memory.context import blocks, modes, prompting
from memory.context.assembly import Dialogue, Note
from memory.context.messages import Message, cost_of
from memory.context.notes import note_of, profile_notes
from memory.context.schemas.context import Context, ContextRequest, Omitted, Receipt
from memory.context.selectors.profile import entries_in
from memory.learning.language.words import as_episode, without_pleasantries
from memory.learning.old_scores import is_old_score
from memory.learning.selectors.growth import self_model_in
from memory.models import EPISODIC
from memory.read_log import note_ids_read
from memory.recall.search import miss_in, search_in
from memory.schemas import MemoryOut, RecallQuery
from memory.selectors.spaces import View, find_in, open_view
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.schemas import clipped
from souls.models import Relationship
from souls.schemas import CoreMemory, SoulOut
from souls.selectors.state import rapport_of, state_of, temper_of

RECALLED = 20


class Assembly(NamedTuple):
    context: Context
    view: View
    dialogue: Dialogue


def assemble_context(
    access: Access, reference: str, asked: ContextRequest, *, is_trial: bool = False
) -> Assembly:
    dialogue = Dialogue(asked.messages)
    mode = asked.mode or modes.mode_of(dialogue.said)
    with org_transaction(access.org.id):
        view = open_view(access, reference, asked.user_id, asked.audience, company=asked.company)
        persona, manner, notes = _standing(view, mode)
        entries = entries_in(view)
        pinned = find_in(view.spaces, Q(space__in=view.spaces, is_pinned=True) & view.servable)
        attach_answers(pinned, view)
        found = [
            MemoryOut.of_memory(m) for m in sorted(pinned, key=lambda m: (-m.importance, m.id))
        ]
    recalled = []
    query = clipped(dialogue.request, settings.LIMITS.query_bytes).strip()
    if without_pleasantries(query):  # A greeting would only recall other greetings.
        recalled = search_in(view, RecallQuery.of(query=query, limit=RECALLED))
        found += [memory for memory in recalled if not memory.pinned]
    found = [memory for memory in found if not is_old_score(memory.content)]

    recalled_ids = {memory.id for memory in found}
    whole = {memory.id for memory in found if memory.pinned or memory.layer == EPISODIC}
    is_under_way = next(dialogue.exchanges, None) is not None  # It is then the last conversation.
    entries = [
        entry
        for entry in entries
        if entry.item.memory_id not in whole
        and not (is_under_way and entry.item.kind == "conversation")
    ]
    profile = profile_notes(entries, recalled_ids)
    in_profile = {note.memory_id for note in profile}
    notes, found = notes + profile, [memory for memory in found if memory.id not in in_profile]

    # An episode that the messages hold is not repeated, unless its turn is cut for want of room.
    places = {as_episode(said, reply): place for place, said, reply in dialogue.exchanges}
    for _ in range(2):
        fresh = [note_of(view, memory) for memory in found if memory.content not in places]
        repeats = [memory for memory in found if memory.content in places]
        messages, included, omitted = dialogue.assemble(
            persona, manner, [*fresh, *notes], asked.max_tokens
        )
        cut = {part.message for part in omitted}
        if not any(places[memory.content] in cut for memory in repeats):
            break
        places = {content: place for content, place in places.items() if place not in cut}
    read = [part.memory_id for part in included if part.memory_id]
    # Most turns of a chat ask nothing.
    is_question = not is_trial and "?" in query and "?" in without_pleasantries(query)
    miss = miss_in(view, query, recalled) if is_question else None
    unasked = set(read) - recalled_ids
    note_ids_read(view.access, read, is_use=not is_trial, unasked=unasked, miss=miss)
    receipt = Receipt(
        evidence="reconstructed",
        mode=mode,
        is_personal=view.access.person is not None,
        max_tokens=asked.max_tokens,
        tokens=sum(map(cost_of, messages)),
        recalled=len(recalled),
        included=included,
        omitted=omitted
        + [Omitted.of(note_of(view, m).part, reason="in_dialogue") for m in repeats],
    )
    return Assembly(Context(messages=messages, receipt=receipt), view, dialogue)


def _standing(view: View, mode: modes.Mode) -> tuple[Message, list[str], list[Note]]:
    """The persona, how to speak now, and the notes that no query decides."""
    access, soul = view.access, view.one_soul
    temper = temper_of(access, soul)
    human = (isinstance(temper, Relationship) and temper.human) or soul.human
    described = SoulOut.of_soul(
        soul, state_of(access, soul, temper), CoreMemory(persona=soul.persona, human=human)
    )
    manner = [modes.MANNERS[mode]]
    if mode != "crisis":
        manner += filter(
            None, [prompting.state_line(described.state), rapport_of(access, temper).tone]
        )
    texts = [human, *prompting.self_notes(self_model_in(view))]
    notes = [Note("person", blocks.note(text)) for text in texts if text.strip()]
    return blocks.persona_message(prompting.identity_sections(described)), manner, notes
