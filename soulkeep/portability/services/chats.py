"""Loading past conversations: JSON Lines, each line a body for `observe`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memory.learning.schemas.learning import Exchange
from memory.learning.transcripts import stretches_of, turns_of
from memory.observe import observe
from orgs.access import Access
from soulkeep.lib.documents import load_json, read_text
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.progress import counted
from souls.selectors.souls import writable_soul


def import_chats(access: Access, reference: str, path: Path) -> tuple[int, int]:
    """Returns how many conversations there were, and how many memories they made.

    Every line is checked before any is stored. Each is then its own transaction, and what has been
    heard is not stored again, so a load that stopped is finished by running it again.
    """
    soul_id, chats = str(writable_soul(access, reference).id), list(_chats(path))
    made = 0
    for number, chat in counted(chats, "Observing conversations", len(chats)):
        with _on_line(number):
            made += len(observe(access, soul_id, chat).memory_ids)
    return len(chats), made


def _chats(path: Path) -> Iterator[tuple[int, Exchange]]:
    for number, line in enumerate(read_text(path, limit="upload_bytes").split("\n"), start=1):
        if line.strip():
            with _on_line(number):
                chat = Exchange.parse(load_json(line))
                if not turns_of(chat.messages):
                    raise Invalid.field("messages", "Has nothing that anyone said.")
                # The operator's default is the soul's own scope, which everyone reads.
                if not (
                    chat.user_id
                    or chat.scope
                    or chat.company
                    or all(s.user_id for s in stretches_of(turns_of(chat.messages)))
                ):
                    raise Invalid.field(
                        "user_id", "Say whose it is, or give a `scope` to share it."
                    )
            yield number, chat


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise type(refusal).field(f"line {number}", refusal.detail) from None
