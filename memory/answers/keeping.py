"""Storing an agent's words so that they hang from their sources.

An exchange whose reply drew on something is two memories. The episode has the person's words, and
all that is learnt comes from it. The answer has both sides, and is shown in the episode's place
for as long as the reader may have it. So code that knows nothing of answers cannot leak one.
"""

from collections.abc import Sequence

from django.utils import timezone

from memory.answers.needs import needs_of
from memory.models import Memory
from memory.services.sources import cite, store_links
from memory.write import Origin, Writing
from orgs.policy import policy_of

State = Memory.State


def keep_answer(
    writing: Writing, episode: Memory, whole: Memory, sources: Sequence[Memory]
) -> None:
    """`whole` is a draft of the exchange with both its sides, and `episode` is stored."""
    # With no conversation it is nobody's neighbour in a recall, where its episode already is.
    whole.exchange, whole.conversation = episode, ""
    keep_words(writing, whole, sources, episode)


def keep_words(writing: Writing, memory: Memory, sources: Sequence[Memory], *own: Memory) -> None:
    """If a source ended while the agent was answering, they are only a record from the start."""
    if any(source.state != State.ACTIVE for source in sources):
        # What has ended may be looked at, so it cannot pass a review by that way.
        is_reviewed = policy_of(writing.access.org).reviews(memory.space.scopes)
        memory.state = State.REJECTED if is_reviewed else State.RETIRED
        memory.ended_at = None if is_reviewed else timezone.now()
    if any(s.sensitivity == Memory.Sensitivity.RESTRICTED for s in sources):
        memory.sensitivity = Memory.Sensitivity.RESTRICTED
    needed = [*own, *sources]
    links, memory.needs = cite(memory, needed=needed), needs_of(memory, needed)
    writing.add([memory], Origin.PERSON)  # They are a caller's words, and need the caller's grant.
    store_links(links)
