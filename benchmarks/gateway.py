"""What the gateway costs: `python -m benchmarks.gateway`."""

import os

os.environ["SOULKEEP_ALLOWED_NETWORKS"] = "127.0.0.1"

from benchmarks.sandbox import sandbox  # isort: skip

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from statistics import median
from threading import Thread
from urllib.parse import urlsplit

from benchmarks.facts import UTTERANCES
from benchmarks.server import BenchSoul
from soulkeep.lib.terminal import print_table

ROUNDS, STREAMS = 90, 100
TOKEN = b'data: {"choices": [{"index": 0, "delta": {"content": "Word "}}]}\n\n'
END = b'data: {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
# For the jobs that follow each exchange.
NOTHING_LEARNT = json.dumps(
    {"id": "1", "object": "chat.completion", "created": 1, "model": "m"}
    | {
        "choices": [
            {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": '{"facts": [], "themes": []}'},
            }
        ]
    }
).encode()
SLOW_SECONDS, SLOW_TOKENS = 0.5, 600


class Model(BaseHTTPRequestHandler):
    """Answers at once; or, if asked to, with two tokens a second."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_slow = asked.get("slow")
        self.send_response(200)
        self.send_header(
            "Content-Type", "text/event-stream" if asked.get("stream") else "application/json"
        )
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(ConnectionError):
            stream = [*[TOKEN] * (SLOW_TOKENS if is_slow else 1), END]
            for piece in [*(stream if asked.get("stream") else [NOTHING_LEARNT]), b""]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
                time.sleep(SLOW_SECONDS if is_slow else 0)

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def model_server() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Chat:
    def __init__(self, url: str, key: str, **fields: object) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc)
        self._headers, self._fields = {"Authorization": f"Bearer {key}"}, fields

    def until_first_token(self, text: str, **fields: object) -> HTTPResponse:
        body = {"messages": [{"role": "user", "content": text}], "stream": True}
        content = json.dumps(body | self._fields | fields).encode()
        self.connection.request("POST", "/v1/chat/completions", content, self._headers)
        response = self.connection.getresponse()
        if b"Word" not in (line := response.readline()):
            raise SystemExit(f"No token came: {line!r}")
        return response


def milliseconds(call: Callable[[str], object], text: str) -> float:
    started = time.perf_counter()
    result = call(text)
    elapsed = 1000 * (time.perf_counter() - started)
    if isinstance(result, HTTPResponse):
        result.read()
    return elapsed


def main() -> None:
    texts = [
        json.loads(line)["user"]
        for line in (UTTERANCES / "development.jsonl").read_text().splitlines()
    ]
    with sandbox() as (admin, _), model_server() as model:
        soul = BenchSoul(admin)
        soul.load([{"content": text} for text in texts], user_id="ana")
        soul.wait_for_vectors()
        admin.call(
            "PUT", "engine", provider="openai", model="m", url=f"{model}/v1", daily_tokens=10**9
        )
        key = admin.call("POST", "keys", name="Chat", kind="service", scopes=["org:*"])["key"]

        def recall(text: str) -> object:
            return soul.recall(text, user_id="ana")

        direct, through = (Chat(url, key, model=soul.id, user="ana") for url in (model, admin.url))
        times: list[list[float]] = [[], [], []]
        for text in texts[:ROUNDS]:
            for found, call in zip(
                times, [recall, direct.until_first_token, through.until_first_token], strict=True
            ):
                found.append(milliseconds(call, text))
            while admin.call("GET", "status")["jobs_pending"]:  # They would slow the next round.
                time.sleep(0.05)
        recalled, alone, relayed = map(median, times)

        idle, busy, queries = [], [], cycle(texts)
        for _ in range(3):  # In turns, since the machine's own speed drifts.
            idle += [milliseconds(recall, next(queries)) for _ in range(ROUNDS // 3)]
            streams = [Chat(admin.url, key, model=soul.id, user="ana") for _ in range(STREAMS)]
            opened = [stream.until_first_token("Go on", slow=True) for stream in streams]
            busy += [milliseconds(recall, next(queries)) for _ in range(ROUNDS // 3)]
            for stream, response in zip(streams, opened, strict=True):
                response.close()
                stream.connection.close()
            time.sleep(5)
    rows = [
        ("Time added to the first token, against a recall", relayed - alone, recalled),
        (f"Recall with {STREAMS} slow streams open, against idle", median(busy), median(idle)),
    ]
    print_table(
        ["Median", "ms", "Against, ms", "Ratio"],
        [(name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}") for name, a, b in rows],
        empty="",
    )


if __name__ == "__main__":
    main()
