"""The lifecycle hook of Claude Code and Codex, which share one protocol.

    python -m soulkeep.editors.agents.hook AGENT URL SOUL [USER]

It reads an event on standard input, and always ends with code 0: any other stops the agent's turn
or is shown as an error.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile

from soulkeep.editors.agents.link import SIDE_BYTES, Failure, Json, Link, clipped
from soulkeep.lib.files import home_folder

MODULE = "soulkeep.editors.agents.hook"
EVENTS = START, PROMPT, STOP = "SessionStart", "UserPromptSubmit", "Stop"
# Our own event, from a hook to the process that outlives it.
_DELIVER = "Deliver"
KEPT_SECONDS = 24 * 60 * 60


class Session:
    """Each event is a process of its own, so a file carries the prompt to the end of its turn."""

    def __init__(self, agent: str, link: Link, session_id: str) -> None:
        self._agent, self._link = agent, link
        self._conversation = clipped(f"{agent}:{session_id}", 200)
        name = sha256(json.dumps([*link, self._conversation]).encode()).hexdigest()
        self._file = home_folder() / "editors" / "sessions" / name

    def start(self) -> str:
        _prune(self._file.parent)
        context = self._link.opening(self._conversation)
        self._note(persona_tokens=context.persona_tokens)
        return context.text

    def prompt(self, prompt: str) -> str:
        if not prompt.strip():
            return ""
        noted = self._noted()
        # A turn that was interrupted, or added to, has several prompts and one end.
        said = clipped(prompt, SIDE_BYTES)
        if len((joined := f"{noted.get('said') or ''}\n{said}".strip()).encode()) <= SIDE_BYTES:
            said = joined
        self._note(said=said, receipt=None, persona_tokens=None)
        context = self._link.context(prompt, self._conversation, noted.get("persona_tokens"))
        self._note(receipt=context.receipt, persona_tokens=context.persona_tokens)
        return context.text

    def stop(self, reply: str) -> Json | None:
        """The exchange that has ended, if its prompt was seen."""
        noted = self._noted()
        if not noted.get("said"):
            return None
        self._note(said=None, receipt=None)
        return {"said": noted["said"], "reply": reply, "receipt": noted.get("receipt")}

    def deliver(self, said: str, reply: str, receipt: str | None) -> None:
        self._link.observe(said, reply, self._conversation, self._agent, receipt)

    def _noted(self) -> Json:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}

    def _note(self, **changes: object) -> None:
        noted = self._noted() | changes
        with suppress(OSError):  # A context is still worth giving.
            for folder in reversed(self._file.parents[:3]):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(mode=0o600)
            self._file.write_text(json.dumps(noted))


def _prune(folder: Path) -> None:
    for file in folder.glob("*"):
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                file.unlink()


def _hand_over(event: Json, arguments: list[str]) -> None:
    """To a process that the agent neither waits for, nor ends when it exits."""
    with TemporaryFile() as stream:
        stream.write(json.dumps(event).encode())
        stream.seek(0)
        subprocess.Popen(
            [sys.executable, "-P", "-m", MODULE, *arguments],
            stdin=stream,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _handle(event: Json, arguments: list[str]) -> str:
    """What to add to the model's context."""
    name, session_id = event["hook_event_name"], event["session_id"]
    session = Session(arguments[0], Link(*arguments[1:]), session_id)
    if name == START:
        return session.start()
    if name == PROMPT:
        return session.prompt(event["prompt"])
    if name == STOP and (exchange := session.stop(event.get("last_assistant_message") or "")):
        delivery = {"hook_event_name": _DELIVER, "session_id": session_id, "exchange": exchange}
        _hand_over(delivery, arguments)
    if name == _DELIVER:
        session.deliver(**event["exchange"])
    return ""


def _answer(event: Json, arguments: list[str]) -> Json:
    name = event["hook_event_name"]
    try:
        text = _handle(event, arguments)
    except Failure as failure:
        # Only a wrong key or soul needs the user, and they are told once.
        if name == START and failure.status in {401, 403, 404}:
            return {"systemMessage": f"Soulkeep's memory is off: {failure}"}
        raise
    added = {"hookEventName": name, "additionalContext": text}
    return {"hookSpecificOutput": added} if text else {}


def main() -> None:
    try:
        if answer := _answer(json.load(sys.stdin.buffer), sys.argv[1:]):
            sys.stdout.write(json.dumps(answer))
    except Exception as error:  # noqa: BLE001 - the agent goes on, whatever this was.
        sys.stderr.write(f"soulkeep: {error!r}\n")


if __name__ == "__main__":
    main()
