"""An agent's line to a server. Hermes gets a copy of this file, so it imports nothing of ours."""

import json
import os
import re
import time
from collections.abc import Callable
from http.client import HTTPException
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

Json = dict[str, Any]

KEY_VARIABLE, SECONDS_VARIABLE = "SOULKEEP_KEY", "SOULKEEP_HOOK_SECONDS"
USUAL_SECONDS, MOST_SECONDS = 2.0, 20.0
PROMPT_TOKENS = 1000
# Claude Code puts anything longer in a file, and shows the model only its start.
MOST_CHARACTERS = 10_000
# Within the server's default limits.
QUERY_BYTES, SIDE_BYTES = 4000, 30_000
OBSERVE_SECONDS, OBSERVE_PAUSES = 30, (2, 10)
_PASSING = {None, 429, 500, 502, 503, 504}


class Failure(Exception):
    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class Context(NamedTuple):
    text: str
    receipt: str
    persona_tokens: int


class Link(NamedTuple):
    """It holds no key, so it can be written to any file. Its methods raise only Failure."""

    url: str
    soul: str
    user_id: str | None = None

    def opening(self, conversation: str) -> Context:
        """The persona, and what a greeting brings: pinned memories and the profile."""
        return self._context("Hello", conversation, None, with_persona=True)

    def context(self, prompt: str, conversation: str, persona_tokens: int | None) -> Context:
        """A budget also pays for the persona, so there is none until its size is known."""
        query = clipped(prompt, QUERY_BYTES)
        budget = persona_tokens and persona_tokens + len(query.encode()) // 4 + PROMPT_TOKENS
        return self._context(query, conversation, budget, with_persona=False)

    def observe(
        self, said: str, reply: str, conversation: str, channel: str, receipt: str | None
    ) -> None:
        """This one waits, and tries again, so it belongs in the background."""
        fields = {
            "user_input": clipped(said, SIDE_BYTES),
            "agent_output": clipped(reply, SIDE_BYTES),
            "conversation": conversation,
            "channel": channel,
            "receipt": receipt,
        }
        once = os.urandom(16).hex()
        for pause in (*OBSERVE_PAUSES, None):
            try:
                self.post("observe", fields, OBSERVE_SECONDS, once)
                return
            except Failure as failure:
                if pause is None or failure.status not in _PASSING:
                    raise
                time.sleep(pause)

    def post(self, route: str, fields: Json, seconds: float, once: str | None = None) -> Json:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise Failure(f"{KEY_VARIABLE} does not hold a key.", 401)
        request = Request(
            f"{self.url}/api/v1/souls/{quote(self.soul, safe='')}/{route}",
            json.dumps(fields | {"user_id": self.user_id}).encode(),
            {"Content-Type": "application/json", "User-Agent": "soulkeep-agent"},
        )
        request.add_unredirected_header("Authorization", f"Bearer {key}")
        if once:
            request.add_header("Idempotency-Key", once)
        return _within(seconds, lambda: _send(request, seconds))

    def _context(
        self, query: str, conversation: str, max_tokens: int | None, *, with_persona: bool
    ) -> Context:
        messages = [{"role": "user", "content": query}]
        fields = {"messages": messages, "max_tokens": max_tokens, "conversation": conversation}
        answer = self.post("context", fields, patience())
        try:
            persona, memory = (m["content"] for m in answer["messages"] if m["role"] == "system")
            receipt = answer["receipt"]
            size = sum(part["tokens"] for part in receipt["included"] if part["kind"] == "persona")
            choices = [f"{persona}\n{memory}"] * with_persona + [memory]
            # A block that was cut short would be left open.
            text = next((text for text in choices if len(text) <= MOST_CHARACTERS), "")
            return Context(text, receipt["id"], size)
        except (KeyError, TypeError, ValueError):
            raise Failure(f"{self.url} did not answer as Soulkeep does.") from None


def clipped(text: str, most_bytes: int) -> str:
    """Also less what the server cannot store."""
    return text.replace("\0", "").encode(errors="replace")[:most_bytes].decode(errors="ignore")


def patience() -> float:
    try:
        seconds = float(os.environ.get(SECONDS_VARIABLE, ""))
    except ValueError:
        return USUAL_SECONDS
    return min(seconds, MOST_SECONDS) if seconds > 0 else USUAL_SECONDS


def _within(seconds: float, work: Callable[[], Json | Failure]) -> Json:
    """A socket's timeout covers neither looking a name up, nor an answer that trickles in."""
    outcomes = SimpleQueue[Json | Failure]()
    Thread(target=lambda: outcomes.put(work()), daemon=True).start()
    try:
        outcome = outcomes.get(timeout=seconds)
    except Empty:
        raise Failure(f"The server did not answer in {seconds:g} seconds.") from None
    if isinstance(outcome, Failure):
        raise outcome
    return outcome


def _send(request: Request, seconds: float) -> Json | Failure:
    try:
        with urlopen(request, timeout=seconds) as response:
            return dict(json.load(response))
    except HTTPError as refusal:
        return Failure(_detail_of(refusal), refusal.code)
    except (OSError, HTTPException, TypeError, ValueError) as error:
        return Failure(f"The server gave no answer ({error}).")


def _detail_of(refusal: HTTPError) -> str:
    try:
        return str(json.load(refusal)["detail"])
    except (OSError, HTTPException, KeyError, TypeError, ValueError):
        return f"The server answered {refusal.code}."
