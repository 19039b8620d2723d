"""Kill each part in turn while clients work, and check that no promise is broken.

Only processes that this starts are killed. Each is started again, as a service manager would; the
others are left to find it by themselves.
"""

from benchmarks.sandbox import database_only  # isort: skip

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any, NamedTuple

import httpx2
import psutil
import psycopg
import typer
from django.db import connections

from benchmarks import audit
from benchmarks.cluster import (
    HOST,
    PATIENCE_SECONDS,
    Cluster,
    kill_family,
    listening_workers,
    pgbouncer,
    wait_for,
)
from benchmarks.crowd import NO_ANSWER, Attempt, Client, Tenant, repeating
from soulkeep.lib.redis import redis_client
from soulkeep.lib.terminal import note, print_table, say
from soulkeep.runtime import installation, postgres
from workers import heartbeat

ORGS, WORKERS, SCHEDULERS = 3, 2, 2
LONGEST_OUTAGE_SECONDS = 15
QUICK_SECONDS = 2
WEB, WORKER, REDIS, POSTGRESQL = "A web process", "A worker in mid-dream", "Redis", "PostgreSQL"
# What a caller may meet during each fault, besides being served.
EXCUSED = {WEB: {NO_ANSWER}, WORKER: set(), REDIS: set(), POSTGRESQL: {503}}
DOORS = [
    ("POST", "mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    ("GET", "v1/models", None),
    ("GET", "accounts/login/", None),
]

_HELD_UP = "SELECT application_name FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
_HAS_VECTOR = """
SELECT 1 FROM memory_memory m JOIN memory_embedding e ON (e.org_id, memory_id) = (m.org_id, m.id)
WHERE m.org_id = %s AND public_id = %s
"""


class Outage(NamedTuple):
    victim: str
    began: float
    dead: float
    restarted: float
    recovered: float
    # How the ways in other than REST answered meanwhile.
    doors: list[Attempt]

    def while_down(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        return [attempt for attempt in attempts if self.dead < attempt.began < self.restarted]

    def excuses(self, attempt: Attempt) -> bool:
        overlaps = attempt.ended > self.began and attempt.began < self.recovered
        return overlaps and attempt.status in EXCUSED[self.victim]


class Saboteur:
    """Each fault is a block, during which its victim is dead."""

    def __init__(self, cluster: Cluster, tenant: Tenant) -> None:
        self._cluster = cluster
        self._browser = httpx2.Client(timeout=PATIENCE_SECONDS, trust_env=False)
        self.dreamer = Client(tenant, 1000, tenant.new_soul("Dreamer"))
        self.prober = Client(tenant, 1001, tenant.new_soul("Probe"))

    def strike(self, victim: str, seconds: float) -> Outage:
        faults: dict[str, Callable[[], Any]] = {
            WEB: self._web,
            WORKER: self._worker,
            REDIS: self._redis,
            POSTGRESQL: self._postgresql,
        }
        note(f"Killing: {victim}.")
        began = time.monotonic()
        with faults[victim]():
            dead = time.monotonic()
            doors = list(self._knock())
            _sleep_until(dead + seconds)
            restarted = time.monotonic()
        self._wait_for_service()
        return Outage(victim, began, dead, restarted, time.monotonic(), doors)

    @contextmanager
    def _web(self) -> Iterator[None]:
        """The busiest. gunicorn replaces it."""
        master = self._cluster.processes["web"]
        children = master.children()
        max(children, key=lambda child: child.cpu_times().user).kill()
        yield
        wait_for("gunicorn", lambda: len(master.children()) == len(children))

    @contextmanager
    def _worker(self) -> Iterator[None]:
        """It is held at the last statement of a dream's step, with the rest not yet committed."""
        self.dreamer.load(20)
        with _owner() as second:
            with _owner() as first:
                first.execute(
                    "SELECT FROM memory_space WHERE soul_id = %s FOR NO KEY UPDATE",
                    [self.dreamer.soul.removeprefix("souls/")],
                )
                self.dreamer.dream()
                run_id = self.dreamer.dreams[-1]["report_id"]
                second.execute("SELECT FROM cognition_part WHERE run_id = %s FOR SHARE", [run_id])
            [(name,)] = wait_for("the dream", lambda: audit.rows(_HELD_UP, second.info.backend_pid))
            self._cluster.kill(name)
        yield
        self._cluster.revive(name)
        wait_for("the new worker", lambda: listening_workers() >= WORKERS)

    @contextmanager
    def _redis(self) -> Iterator[None]:
        redis_client().set("benchmark:before", 1)
        self._cluster.kill("broker")
        yield
        self._cluster.start_broker()
        if redis_client().exists("benchmark:before"):
            raise RuntimeError("Redis was meant to lose its data.")

    @contextmanager
    def _postgresql(self) -> Iterator[None]:
        home = installation.current_home()
        [server] = [p for p in psutil.Process().children() if p.name() == "postgres"]
        kill_family(server)
        connections.close_all()
        yield
        postgres.start(home)

    def _knock(self) -> Iterator[Attempt]:
        headers = {"Authorization": f"Bearer {self.prober.tenant.key}"}
        headers |= {"Accept": "application/json", "Cookie": f"sessionid={'x' * 32}"}
        for method, path, body in DOORS:
            began, address = time.monotonic(), f"http://{HOST}:{self._cluster.port}/{path}"
            try:
                status = self._browser.request(
                    method, address, json=body, headers=headers
                ).status_code
            except httpx2.TransportError:
                status = NO_ANSWER
            yield Attempt(path, began, time.monotonic(), status)

    def _wait_for_service(self) -> None:
        """All of it: a write is taken and gets its vector, and the scheduler's sweep is running."""
        self.prober.link.close()
        self.prober.remember()
        written = self.prober.tenant.org.id, [*self.prober.written.values()][-1]
        wait_for("a vector", lambda: audit.rows(_HAS_VECTOR, *written))
        wait_for("a sweep", heartbeat.is_fresh)


def main(
    seconds: Annotated[int, typer.Option(min=10, max=3600)] = 300,
    clients: Annotated[int, typer.Option(min=ORGS, max=256)] = 32,
    pooled: Annotated[bool, typer.Option("--pgbouncer", help="Connect through it.")] = False,
) -> None:
    with database_only(), ExitStack() as stack:
        url = stack.enter_context(pgbouncer()) if pooled else ""
        cluster = stack.enter_context(Cluster())
        cluster.start_broker()
        cluster.start_parts(workers=WORKERS, schedulers=SCHEDULERS, database_url=url)
        tenants = [Tenant(cluster.port, number) for number in range(ORGS)]
        crowd = [Client(tenants[n % ORGS], n // ORGS) for n in range(clients)]
        saboteur, outages = Saboteur(cluster, tenants[0]), []
        turn, began = seconds / (len(EXCUSED) + 1), time.monotonic()
        with repeating([client.act for client in crowd]):
            for place, victim in enumerate(EXCUSED, 1):
                _sleep_until(began + place * turn)
                outages.append(saboteur.strike(victim, min(turn / 2, LONGEST_OUTAGE_SECONDS)))
            _sleep_until(max(began + seconds, time.monotonic() + turn / 2))
        note("Waiting for the jobs…")
        audit.wait_for_jobs()
        attempts = [attempt for client in crowd for attempt in client.link.attempts]
        everyone = [*crowd, saboteur.dreamer, saboteur.prober]
        checks = audit.audit(everyone) | _service(cluster, outages, attempts)
        _report(everyone, outages, attempts, checks)


def _service(
    cluster: Cluster, outages: list[Outage], attempts: list[Attempt]
) -> dict[str, list[str]]:
    down = {outage.victim: outage.while_down(attempts) + outage.doors for outage in outages}
    attempts = [*attempts, *(attempt for outage in outages for attempt in outage.doors)]
    failed = [a for a in attempts if not a.is_served and not any(o.excuses(a) for o in outages)]
    returning = [f"{a.action} was answered with {a.status}." for a in failed]
    returning += [f"{name} has stopped." for name in cluster.dead()]
    if (listening := listening_workers()) < WORKERS:
        returning.append(f"Only {listening} workers are listening.")
    without_redis = [
        f"{action} was answered with {sorted(statuses)}."
        for action, status in [("remember", 201), ("recall", 200)]
        if (statuses := {a.status for a in down[REDIS] if a.action == action}) != {status}
    ]
    # One that arrives just before the restart may be served.
    restarted = outages[-1].restarted
    without_database = [
        f"{a.action} was answered with {a.status} after {a.seconds:.1f} s."
        for a in down[POSTGRESQL]
        if a.seconds > QUICK_SECONDS or (a.status != 503 and a.ended < restarted)
    ]
    return {
        "Service returned by itself, and nothing else failed": returning,
        "Without Redis, remember and recall worked": without_redis,
        f"Without PostgreSQL, callers got 503 within {QUICK_SECONDS} s": (
            without_database if len(down[POSTGRESQL]) > len(DOORS) else ["Nobody called."]
        ),
    }


def _report(
    clients: list[Client],
    outages: list[Outage],
    attempts: list[Attempt],
    checks: dict[str, list[str]],
) -> None:
    [(jobs,)] = audit.rows("SELECT count(*) FROM orgs_job")
    say(
        f"{len(attempts):,} requests, {sum(len(c.written) for c in clients):,} memories written, "
        f"{jobs:,} jobs, of which {sum(len(c.dreams) for c in clients):,} dreams were asked for."
    )
    print_table(
        ["Killed", "Down, s", "Served then", "Failed", "Slowest then, s", "Back after, s"],
        [
            [
                outage.victim,
                f"{outage.restarted - outage.dead:.0f}",
                sum(attempt.is_served for attempt in outage.while_down(attempts)),
                dict(Counter(a.status or "no answer" for a in attempts if outage.excuses(a))),
                f"{max((a.seconds for a in outage.while_down(attempts)), default=0):.2f}",
                f"{outage.recovered - outage.restarted:.1f}",
            ]
            for outage in outages
        ],
        empty="",
    )
    for promise, faults in checks.items():
        say(f"{promise}: {f'NO, {len(faults):,} faults' if faults else 'yes'}")
        for fault in faults[:5]:
            say(f"    {fault}")
    if any(checks.values()):
        raise typer.Exit(1)


def _owner() -> psycopg.Connection[Any]:
    """A transaction, which holds its locks until the block ends."""
    return psycopg.connect(**connections["admin"].get_connection_params())


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))


if __name__ == "__main__":
    typer.run(main)
