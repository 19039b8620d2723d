"""A support bot that remembers each customer from one conversation to the next.

    SOULKEEP_URL=… SOULKEEP_KEY=… python support_bot.py SOUL CUSTOMER

The model is any function from a list of chat messages to a reply.
"""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from soulkeep_client import Soul, Soulkeep, SoulkeepError

Model = Callable[[list[dict[str, Any]]], str]

logger = logging.getLogger(__name__)


@dataclass
class Conversation:
    soul: Soul
    model: Model
    customer: str
    id: str = field(default_factory=lambda: str(uuid4()))
    history: list[dict[str, Any]] = field(default_factory=list)

    def answer(self, question: str) -> str:
        asked = [*self.history, {"role": "user", "content": question}]
        context = self.soul.context(asked, user_id=self.customer, max_tokens=4000)
        reply = self.model(context.messages)
        # The history holds only what was said; persona and memory are put in afresh each turn.
        self.history = [*asked, {"role": "assistant", "content": reply}]
        try:
            self.soul.observe(
                question,
                reply,
                user_id=self.customer,
                channel="support",
                conversation=self.id,
                receipt=context.receipt["id"],
            )
        except SoulkeepError as error:  # The customer should get their reply all the same.
            logger.warning("An exchange may not have been remembered: %s", error)
        return reply


def show_messages(messages: list[dict[str, Any]]) -> str:
    """Stands in for a model, and shows what one would be sent."""
    for message in messages:
        sys.stderr.write(f"[{message['role']}] {message['content']}\n")
    return "Thank you; I have made a note of that."


def main(soul: str, customer: str, model: Model = show_messages) -> None:
    with Soulkeep() as keep:
        conversation = Conversation(keep.soul(soul), model, customer)
        for line in sys.stdin:
            if question := line.strip():
                sys.stdout.write(conversation.answer(question) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
