"""What a channel adds, and whether it loses anything: `python -m benchmarks.channels [EVENTS]`."""

import os

os.environ["SOULKEEP_ALLOWED_NETWORKS"] = "127.0.0.1"

from benchmarks.sandbox import sandbox  # isort: skip

import json
import re
import time
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from threading import Condition, Thread
from typing import Annotated, Any, cast
from urllib.parse import urlsplit

import typer

from benchmarks.facts import UTTERANCES
from benchmarks.server import BenchSoul
from soulkeep.lib.terminal import print_table

ROUNDS, CHATS, STALLED_SECONDS = 40, 100, 150
NOTHING = json.dumps({"statements": [], "themes": []})


class Peers(ThreadingHTTPServer):
    """Telegram, and a model that answers at once with the number of the message."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.webhook, self.secret = f"http://127.0.0.1:{self.server_port}", "", ""
        self.replies, self.changed = list[tuple[int, str]](), Condition()

    def answer(self, method: str, asked: dict[str, Any]) -> object:
        result: object = True
        if method == "completions":
            numbers = re.findall(r"#\d+", str(asked["messages"][-1]["content"]))
            is_chat = "user" in asked
            said = {"role": "assistant", "content": numbers[-1] if is_chat else NOTHING}
            return {"choices": [{"index": 0, "finish_reason": "stop", "message": said}]}
        if method == "getMe":
            result = {"id": 1, "is_bot": True, "first_name": "B", "username": "b_bot"}
        elif method == "setWebhook":
            self.webhook, self.secret = asked["url"], asked["secret_token"]
        elif method == "sendMessage":
            with self.changed:
                self.replies.append((asked["chat_id"], asked["text"]))
                self.changed.notify_all()
            chat = {"id": asked["chat_id"], "type": "private"}
            result = {"message_id": len(self.replies), "date": 1, "chat": chat}
        return {"ok": True, "result": result}

    def deliver(self, number: int, chat: int, text: str) -> None:
        message = {"message_id": number, "from": {"id": chat}, "text": f"{text} #{number}"}
        message["chat"] = {"id": chat, "type": "private"}
        body, url = json.dumps({"update_id": number, "message": message}), urlsplit(self.webhook)
        with closing(HTTPConnection(url.netloc)) as connection:
            headers = {"X-Telegram-Bot-Api-Secret-Token": self.secret}
            connection.request("POST", url.path, body, headers)
            if (status := connection.getresponse().status) != 200:
                raise SystemExit(f"The webhook answered {status}.")

    def wait_for(self, count: int) -> None:
        """That many different replies, unless they stop coming."""
        with self.changed:
            while len(set(self.replies)) < count and self.changed.wait(STALLED_SECONDS):
                pass


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        with suppress(ConnectionError, ValueError):  # Its worker has been killed.
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = cast(Peers, self.server).answer(self.path.rpartition("/")[2], asked)
            content = json.dumps(answer).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments: object) -> None:
        pass


def main(events: Annotated[int, typer.Argument(min=10)] = 1000) -> None:
    lines = (UTTERANCES / "development.jsonl").read_text().splitlines()
    texts = [json.loads(line)["user"] for line in lines]
    with sandbox() as box, Peers() as peers:
        Thread(target=peers.serve_forever, daemon=True).start()
        admin, soul = box.admin, BenchSoul(box.admin)
        soul.load([{"content": text} for text in texts], user_id="telegram:1")
        soul.wait_for_vectors()
        model = {"provider": "openai", "model": "m", "url": f"{peers.url}/v1"}
        admin.call("PUT", "engine", **model, daily_tokens=10**9)
        bot = {"credentials": {"token": "1:x"}, "api_url": peers.url, "listen": False}
        admin.call("POST", "channels", kind="telegram", soul=soul.id, **bot)

        recalls, turns = [], []
        for number, text in enumerate(texts[:ROUNDS], start=1):
            started = time.perf_counter()
            soul.recall(text, user_id="telegram:1")
            recalls.append((recalled := time.perf_counter()) - started)
            peers.deliver(number, 1, text)
            peers.wait_for(number)
            turns.append(time.perf_counter() - recalled)
            soul.wait_for_vectors()
            time.sleep(1)  # One chat is sent a message a second.
        ours, recall = 1000 * median(turns), 1000 * median(recalls)

        peers.replies.clear()
        for number in range(events):
            for _ in range(2 if number % 10 == 0 else 1):
                peers.deliver(ROUNDS + 1 + number, 2 + number % CHATS, texts[number % len(texts)])
            if number == events // 2:
                peers.wait_for(events // 10)
                box.child("worker").kill()
        peers.wait_for(events)
        answers = [(chat, int(text[1:])) for chat, text in peers.replies if text.startswith("#")]
        peers.shutdown()
    by_chat = sorted(answers, key=lambda answer: answer[0])
    rows = [
        ("Event to reply, against a recall", f"{ours:.0f} / {recall:.1f} ms = {ours / recall:.1f}"),
        (f"Of {events:,} events, unanswered", str(events - len(set(answers)))),
        ("Replies repeated", str(sum(count - 1 for count in Counter(answers).values()))),
        ("In order within each chat", "yes" if by_chat == sorted(answers) else "no"),
    ]
    print_table(["Measure", "Result"], rows, empty="")


if __name__ == "__main__":
    typer.run(main)
