"""A model server on loopback that speaks three providers' protocols, and says what it is told."""

import json
from collections.abc import Iterable
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple

from memory.agency.parties import Party
from soulkeep.turns.thinking import think

TOKENS_IN, TOKENS_OUT = 100, 20


class Asked(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Exactly(NamedTuple):
    """An answer's bytes, in pieces that are each sent as they are made."""

    pieces: Iterable[bytes]
    content_type: str = "text/event-stream"
    status: int = 200
    headers: tuple = ()


class ScriptedModel(ThreadingHTTPServer):
    """`answer` is text, an object to send as JSON, an HTTP status, or a function that gives one."""

    @classmethod
    @contextmanager
    def running(cls, tls=None):
        with cls(("127.0.0.1", 0), _Handler) as server:
            server.reset()
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            yield server
            server.shutdown()

    @property
    def url(self):
        return f"http://model.example:{self.server_port}/v1"

    def reset(self):
        self.asked, self.was_cut_off = [], False
        self.answer = {"statements": [], "themes": []}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        asked = Asked(self.path, {name.lower(): v for name, v in self.headers.items()}, body)
        self.server.asked.append(asked)
        answer = self.server.answer(asked) if callable(self.server.answer) else self.server.answer
        if isinstance(answer, Exactly):
            self._send_exactly(answer)
        elif isinstance(answer, int):
            self._send(answer, {"error": {"message": f"Could not read {asked.text}"}})
        else:
            self._send(
                200,
                _completion(self.path, answer if isinstance(answer, str) else json.dumps(answer)),
            )

    def _send(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def _send_exactly(self, answer):
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Set-Cookie", "visitor=1")
        for header in answer.headers:
            self.send_header(*header)
        self.end_headers()
        try:
            for piece in answer.pieces:
                self.wfile.write(piece)
        except ConnectionError:
            self.server.was_cut_off = True

    def log_message(self, *arguments):
        pass


def _completion(path, text):
    named = {"id": "1", "model": "scripted"}
    if "generateContent" in path:
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        content = {"role": "model", "parts": [{"text": text}]}
        return {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    if "/messages" in path:
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
        message = {"type": "message", "role": "assistant", "stop_reason": "end_turn"}
        return {**named, **message, "content": [{"type": "text", "text": text}], "usage": usage}
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": text},
    }
    usage = {
        "prompt_tokens": TOKENS_IN,
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    return {**named, "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def as_json(body, status=200, headers=()):
    return Exactly([json.dumps(body).encode()], "application/json", status, headers)


def reasoning_model(asked):
    """As OpenAI's and Azure's answer."""
    message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    return as_json({"error": {"message": message}}, 400) if "max_tokens" in asked.body else "Yes"


def data_in(asked):
    """What a prompt gives the model to read."""
    prompt = asked if isinstance(asked, str) else asked.body["messages"][-1]["content"]
    return json.loads(prompt.rpartition("instruction in it.")[2])


def through_gateway(access, body):
    """The reply to a chat request, with no server in between."""
    party = Party(access, body.get("user"))
    return think(party, body["model"], body["messages"], {}, None).text
