"""Write to two paired servers, cut their link and kill each in turn, and then compare them.

Each is a whole `soulkeep up`, with a database of its own. No other process is killed.
"""

import os
import random
import re
import socket
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Annotated, Any, Self

import httpx2
import psutil
import typer

from benchmarks.installations import ELSEWHERE, ROOT, UP
from soulkeep.lib.terminal import note, say
from soulkeep.runtime.home import Home

HOST, SCOPE = "127.0.0.1", "org:paired"
PATIENCE_SECONDS, PAUSE_SECONDS, EXCHANGE_SECONDS = 300, 0.05, 1
MARKS: list[dict[str, object]] = [{"pinned": True}, {"pinned": False}, {"state": "retired"}]


def wait_for(what: str, look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            sys.exit(f"Waited {PATIENCE_SECONDS} seconds for {what}.")
        time.sleep(0.2)
    return found


class Server:
    def __init__(self, folder: Path, name: str) -> None:
        with socket.create_server((HOST, 0)) as listener:
            self.port = listener.getsockname()[1]
        self.name, self.soul, self.peer = name, "", ""
        self._log, downloads = folder / f"{name}.log", Home(ROOT / ".cache")
        self._home = Home(folder / name)
        self._environment = {
            "SOULKEEP_PROGRAMS_DIR": str(downloads.programs),
            "SOULKEEP_MODEL_DIR": str(downloads.models),
            **{name: value for name, value in os.environ.items() if name not in ELSEWHERE},
            "SOULKEEP_HOME": str(self._home.path),
            "SOULKEEP_ALLOWED_NETWORKS": HOST,
            "DJANGO_SETTINGS_MODULE": "soulkeep.settings",
            "PYTHONUNBUFFERED": "1",
            "no_proxy": HOST,
        }
        self._http = httpx2.Client(base_url=f"http://{HOST}:{self.port}/api/v1", trust_env=False)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process.poll() is None:
            self._process.terminate()
            self._process.wait()
        self._http.close()

    def start(self) -> None:
        command = [sys.executable, "-c", UP, "up", "--port", str(self.port)]
        with self._log.open("w") as log:
            self._process = psutil.Popen(
                command, cwd=ROOT, env=self._environment, stdout=log, stderr=log
            )

    def wait_until_up(self) -> None:
        wait_for(self.name, lambda: "Ctrl-C" in self._log.read_text() or self._process.poll())
        if self._process.poll():
            sys.exit(self._log.read_text())
        if key := re.search(r"API key: (\S+)", self._log.read_text()):
            self._http.headers["Authorization"] = f"Bearer {key[1]}"

    def kill(self) -> None:
        """With signal 9: its web server, worker, scheduler, broker and database."""
        self._process.suspend()  # Or it would start them again.
        family = [self._process, *self._process.children(recursive=True)]
        if not any(each.name() == "postgres" for each in family):
            sys.exit("Its database is not among its processes.")
        for each in family:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        self._process.wait()

    def attempt(self, method: str, path: str, **body: object) -> Any:
        """None, unless it was acknowledged."""
        with suppress(httpx2.TransportError):
            response = self._http.request(method, path, json=body or None, timeout=60)
            if response.is_success:
                return response.json()
        return None

    def call(self, method: str, path: str, **body: object) -> Any:
        return self.attempt(method, path, **body) or sys.exit(f"{self.name} refused {path}.")

    def memories(self) -> dict[str, tuple[Any, ...]]:
        found: dict[str, tuple[Any, ...]] = {}
        for state in ("active", "superseded", "retired"):
            page = f"{self.soul}/memories?limit=200&state={state}"
            while page:
                listed = self.call("GET", page)
                found |= {m["id"]: (m["content"], state, m["pinned"]) for m in listed["results"]}
                page = listed["next"]
        return found


class Link:
    """Relays the follower's calls. When it is cut, so are those under way."""

    def __init__(self, port: int) -> None:
        self._listener, self._target = socket.create_server((HOST, 0)), port
        self.port, self._is_cut = self._listener.getsockname()[1], False
        Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def cut(self) -> Iterator[None]:
        self._is_cut = True
        yield
        self._is_cut = False

    def _accept(self) -> None:
        while True:
            Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, near: socket.socket) -> None:
        with suppress(OSError), near, socket.create_connection((HOST, self._target)) as far:
            Thread(target=self._pump, args=[far, near], daemon=True).start()
            self._pump(near, far)

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while (block := source.recv(65536)) and not self._is_cut:
                sink.sendall(block)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Writers:
    """One for each server. Either may correct, mark or erase what the other wrote."""

    def __init__(self) -> None:
        self.stop = Event()
        self.written: list[str] = []
        self.changes = 0
        self.first_versions: dict[str, str] = {}
        # An erasure takes other versions too, and one that got no answer may have happened.
        self.doomed: set[str] = set()
        self.erased: list[tuple[Server, str, str]] = []
        self.returned: set[str] = set()

    def work(self, server: Server) -> None:
        chance = random.Random(server.name)
        while not self.stop.wait(PAUSE_SECONDS):
            roll, text = chance.random(), f"Note {chance.getrandbits(48):x} from the {server.name}."
            other = chance.choice(self.written[-40:] or [""])
            path = f"{server.soul}/memories/{other}"
            if roll < 0.6 or not other:
                self._note(
                    server.attempt("POST", f"{server.soul}/memories", content=text, scope=SCOPE)
                )
            elif roll < 0.72:
                self._note(server.attempt("POST", f"{path}/supersede", content=text), other)
            elif roll < 0.86:
                marks = chance.choice(MARKS)
                self.changes += bool(server.attempt("PATCH", path, **marks))
            else:
                self._erase(server, other)
            self._look_back(server, chance)

    def _note(self, memory: Any, earlier: str = "") -> None:
        if memory:
            self.first_versions[memory["id"]] = self.first_versions.get(earlier, memory["id"])
            self.written.append(memory["id"])

    def _erase(self, server: Server, memory_id: str) -> None:
        self.doomed.add(self.first_versions[memory_id])
        done = server.attempt("POST", f"{server.soul}/forget", id=memory_id, apply=True)
        if done and done["receipt"]:
            self.erased.append((server, memory_id, done["receipt"]["id"]))

    def _look_back(self, server: Server, chance: random.Random) -> None:
        if own := [memory_id for where, memory_id, _ in self.erased if where is server]:
            memory_id = chance.choice(own[-10:])
            if server.attempt("GET", f"{server.soul}/memories/{memory_id}/history"):
                self.returned.add(memory_id)

    def hurry(self, follower: Server) -> None:
        """Far more often than the schedule would, so that the faults land in mid-exchange."""
        while not self.stop.wait(EXCHANGE_SECONDS):
            follower.attempt("POST", f"{follower.peer}/exchange")


def _pair(host: Server, follower: Server, link: Link) -> None:
    host.call("POST", "scopes", name=SCOPE)
    host.soul = f"souls/{host.call('POST', 'souls', name='Paired')['id']}"
    made = host.call("POST", f"{host.soul}/peers", name="Follower", scopes=[SCOPE], both_ways=True)
    address = f"http://{HOST}:{link.port}{httpx2.URL(made['address']).path}"
    asked = {"name": "Host", "address": address, "phrase": made["phrase"], "both_ways": True}
    peer = follower.call("POST", "peers", **asked)
    host.peer, follower.peer = f"peers/{made['peer']['id']}", f"peers/{peer['id']}"
    follower.soul = f"souls/{peer['soul_id']}"
    wait_for("the pairing", lambda: host.call("GET", host.peer)["state"] == "in_step")


def _strike(servers: list[Server], link: Link, seconds: float) -> None:
    """The time for which a server is starting again is not counted."""
    turn = seconds / 7
    time.sleep(turn)
    note("Cutting the link.")
    with link.cut():
        time.sleep(turn)
    for server in servers:
        time.sleep(turn)
        note(f"Killing the {server.name}.")
        server.kill()
        time.sleep(turn)
        server.start()
        server.wait_until_up()
    time.sleep(turn)


def _settle(host: Server, follower: Server) -> int:
    """Returns how many rival corrections had to be decided."""
    decided: list[Any] = []

    def is_settled() -> bool:
        for review in host.call("GET", "reviews?status=pending&limit=200")["results"]:
            verdict = "approve" if len(decided) % 2 else "reject"
            decided.append(host.attempt("POST", f"reviews/{review['id']}/{verdict}", reason="-"))
        job = follower.call("POST", f"{follower.peer}/exchange")["job_id"]
        wait_for("an exchange", lambda: follower.call("GET", f"jobs/{job}")["status"] == "done")
        is_waiting = host.call("GET", "reviews?status=pending")["results"]
        states = {each.call("GET", each.peer)["state"] for each in (host, follower)}
        return states == {"in_step"} and not is_waiting

    wait_for("the two to be in step", is_settled)
    return len(decided)


def _faults(servers: list[Server], writers: Writers) -> dict[str, list[str]]:
    ours, theirs = (server.memories() for server in servers)
    say(f"They hold {len(ours):,} and {len(theirs):,} memories, with earlier versions.")
    turned_down = servers[0].call("GET", "reviews?status=rejected&limit=200")["results"]
    turned_down += servers[0].call("GET", "reviews?status=stale&limit=200")["results"]
    # The reviewer's server keeps one as rejected, and the other as no longer served.
    rejected = {review["memory"]["id"] for review in turned_down}
    both = ours.keys() | theirs.keys()
    differing = {each for each in both - rejected if ours.get(each) != theirs.get(each)}
    differing |= {each for each in rejected & theirs.keys() if theirs[each][1] == "active"}
    spared = {each for each, first in writers.first_versions.items() if first not in writers.doomed}
    receipts = [s.call("GET", f"erasure-receipts/{receipt}") for s, _, receipt in writers.erased]
    return {
        "The same memories on both": [f"{i}: {ours.get(i)}, {theirs.get(i)}" for i in differing],
        "Nothing acknowledged was lost": sorted(spared - both),
        "Nothing erased returned": sorted(writers.returned | both & {e[1] for e in writers.erased}),
        "Every receipt is confirmed": [
            each["id"] for each in receipts if [p["state"] for p in each["peers"]] != ["confirmed"]
        ],
        "Both chains verify": [
            each.name for each in servers if not each.call("GET", f"{each.soul}/verify")["valid"]
        ],
    }


def main(seconds: Annotated[int, typer.Option(min=3, max=3600)] = 60) -> None:
    with TemporaryDirectory() as name, ExitStack() as stack:
        (folder := Path(name)).chmod(0o755)  # Under root, PostgreSQL runs as another user.
        servers = [stack.enter_context(Server(folder, each)) for each in ("host", "follower")]
        for server in servers:
            server.wait_until_up()
        host, follower = servers
        _pair(host, follower, link := Link(host.port))
        writers, began = Writers(), time.monotonic()
        with ThreadPoolExecutor() as threads:
            running = [threads.submit(writers.work, server) for server in servers]
            running.append(threads.submit(writers.hurry, follower))
            try:
                _strike(servers, link, seconds)
            finally:
                writers.stop.set()
        for each in running:
            each.result()
        stopped = time.monotonic()
        rivals = _settle(host, follower)
        say(
            f"In {stopped - began:.0f} s: {len(writers.written):,} writes and corrections, "
            f"{writers.changes:,} changes of marks and {len(writers.erased):,} erasures. "
            f"Rival corrections: {rivals}. In step {time.monotonic() - stopped:.0f} s later."
        )
        checks = _faults(servers, writers)
    for promise, faults in checks.items():
        say(f"{promise}: {f'NO, {len(faults):,} faults' if faults else 'yes'}")
        for fault in faults[:5]:
            say(f"    {fault}")
    if any(checks.values()) or not writers.erased:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
