"""Telling what a person says from what they merely repeat."""

from memory.context.selectors.conversations import TRANSCRIPT
from memory.learning.language.facts import Statement
from memory.learning.language.words import sides_of
from memory.models import Memory
from memory.selectors.forgetting import holding
from memory.selectors.spaces import View
from memory.wording import Phrase
from souls.models import Soul
from souls.selectors.souls import core_memory


def without_echoes(
    view: View, soul: Soul, statements: list[Statement], episode: Memory
) -> list[Statement]:
    """Less those whose sentence stands in the soul's prompt, or in a memory that it could recall.

    What people said in earlier exchanges does not count, as two of them may say the same thing.
    """
    human = core_memory(view.access, soul).human
    identity = "\n".join([soul.persona, soul.origin_story, soul.prime_directive, human])
    spaces = [space.id for space in view.spaces]
    recallable = Memory.objects.filter(view.servable, id__lt=episode.id).exclude(
        layer=TRANSCRIPT, speaker="user"
    )

    def is_echo(sentence: str) -> bool:
        phrase = Phrase(sentence, view.access.org.language)
        if phrase(identity):
            return True
        ids = list(holding(phrase, spaces, recallable, most=20)) if phrase.is_indexed else []
        texts = Memory.objects.filter(id__in=ids).values_list("content", "significance")
        return any(
            phrase(text if weighed is None else sides_of(text)[1]) for text, weighed in texts
        )

    echoes = set(filter(is_echo, {statement.sentence for statement in statements}))
    return [statement for statement in statements if statement.sentence not in echoes]
