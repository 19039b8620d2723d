"""Median recall with 20 tasks running, against idle: `python -m benchmarks.tasks`.

The model takes half a second, and always calls a tool of a real MCP server.
"""

import os

os.environ["SOULKEEP_ALLOWED_NETWORKS"] = "127.0.0.1"

from benchmarks.sandbox import sandbox  # isort: skip

import json
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from socket import create_server, socket
from statistics import median
from threading import Thread

import uvicorn
from mcp.server import MCPServer

from benchmarks.facts import UTTERANCES
from benchmarks.server import BenchSoul
from benchmarks.timing import report, timed
from soulkeep.lib.terminal import say

TASKS, RECALLS, ROUNDS, THINKING_SECONDS = 20, 300, 3, 0.5
CALL = {"id": "c", "function": {"name": "clock__now", "arguments": "{}"}}
ANSWER = json.dumps({"choices": [{"message": {"tool_calls": [CALL]}}]}).encode()


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(THINKING_SECONDS)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(ANSWER)

    def log_message(self, *arguments: object) -> None:
        pass


def serve(model: ThreadingHTTPServer, tools: socket) -> None:
    Thread(target=model.serve_forever, daemon=True).start()
    clock = MCPServer("clock", log_level="CRITICAL")
    clock.add_tool(lambda: time.ctime(), "now")
    uvicorn.Server(uvicorn.Config(clock.streamable_http_app(), log_level="critical")).run([tools])


def main() -> None:
    lines = (UTTERANCES / "development.jsonl").read_text().splitlines()
    texts = [json.loads(line)["user"] for line in lines]
    model, tools = ThreadingHTTPServer(("127.0.0.1", 0), Model), create_server(("127.0.0.1", 0))
    get_context("fork").Process(target=serve, args=[model, tools], daemon=True).start()
    with sandbox() as (admin, _):
        soul = BenchSoul(admin)
        soul.load([{"content": text} for text in texts], user_id="ana")
        soul.wait_for_vectors()
        url = f"http://127.0.0.1:{model.server_port}/v1"
        admin.call("PUT", "engine", provider="openai", model="m", url=url, daily_tokens=10**9)
        url = f"http://127.0.0.1:{tools.getsockname()[1]}/mcp"
        [tool] = admin.call("POST", "tools", name="clock", url=url)["tools"]
        admin.call("PUT", f"souls/{soul.id}/tools/{tool['id']}", mode="allowed")
        recalls = [partial(soul.recall, text, user_id="ana") for text in texts[:RECALLS]]
        give = partial(admin.call, "POST", f"souls/{soul.id}/tasks", goal="Watch.", max_steps=200)
        idle, busy, steps = [], [], 0
        for _ in range(ROUNDS):  # In turns, since the machine's own speed drifts.
            idle.append(timed(recalls).median_ms)
            tasks = [give()["id"] for _ in range(TASKS)]
            busy.append(timed(recalls).median_ms)
            for task_id in tasks:
                ended = admin.call("POST", f"tasks/{task_id}/cancel")
                if ended["status"] != "cancelled":
                    raise SystemExit(f"A task had stopped: {ended['error']}")
                steps += len(ended["steps"])
            time.sleep(2)
    report(f"Recall with {TASKS} tasks running, against idle", median(busy), median(idle))
    say(f"They took {steps} steps meanwhile.")


if __name__ == "__main__":
    main()
