"""`soulkeep up`: everything, in the foreground."""

import json
import os
import shlex
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from threading import Thread

from django.conf import settings
from django.db import connections

from governance.services import demo
from governance.services.founding import Founded
from memory.embedders import EmbedderUnavailable, current_embedder
from memory.rescoring import current_rescorer
from orgs.access import Access
from orgs.selectors.orgs import all_orgs
from orgs.services.accounts import operators_link
from soulkeep.lib.errors import Unavailable
from soulkeep.lib.terminal import note, say
from soulkeep.runtime import broker, daemons, installation, postgres
from soulkeep.runtime.home import Home
from soulkeep.runtime.processes import Supervisor

HOST = "127.0.0.1"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
READY_SECONDS = 90
PORT_SECONDS = 2


def run(*, port: int, with_demo: bool) -> None:
    home = installation.current_home()
    with _until_stopped(), ExitStack() as stack:
        stack.enter_context(home.claimed(f"Soulkeep is already running from {home.path}."))
        supervisor = stack.enter_context(Supervisor(home.path))
        _require_free(port)
        fetching = _fetch_embedder()
        stack.enter_context(installation.ready())
        # Stopped in reverse, so that each part outlasts those that use it.
        stack.callback(supervisor.stop, "broker")
        stack.callback(supervisor.stop, "web server", "worker", "scheduler")
        fetching.join()
        current_rescorer()  # A mistake in its name should stop the start, not every recall.
        if settings.RUNS_OWN_BROKER:
            _start_broker(supervisor, home)
        else:
            broker.check_fit()
        founded = demo.found_demo() if with_demo and not all_orgs() else None
        connections.close_all()
        address = f"http://{HOST}:{port}"
        home.address.write_text(address)
        settings.PUBLIC_URL = settings.CHOSEN_PUBLIC_URL or address
        try:
            _start_servers(supervisor, port)
            say(f"\nSoulkeep is ready at {address}", style="bold green")
            say(f"Console: {address}/console/ (`soulkeep user link EMAIL` signs someone in)")
            say(f"API docs: {address}/api/docs (`soulkeep key create` issues keys)")
        finally:
            if founded:  # Even if the start is cut short: its key can be shown only now.
                _introduce_demo(address, founded)
                connections.close_all()
        say("\nCtrl-C stops everything.")
        while True:
            time.sleep(0.5)
            supervisor.restart_exited()
            _restart_database(home)


@contextmanager
def _until_stopped() -> Iterator[None]:
    def stop(*signal_details: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # A second Ctrl-C must not cut the clean-up.
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt):
        yield
    note("Stopped.")


def _require_free(port: int) -> None:
    # A killed process looks dead before its last thread has let go of the port.
    deadline = time.monotonic() + PORT_SECONDS
    while True:
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            if time.monotonic() > deadline:
                reason = os.strerror(error.errno or 0).lower()
                message = f"Cannot use port {port} ({reason}); choose one with --port."
                raise Unavailable(message) from None
            time.sleep(0.05)
        else:
            return


def _fetch_embedder() -> Thread:
    """While the database is made, and on a first start only. The worker fetches the larger ones."""

    def fetch() -> None:
        with suppress(EmbedderUnavailable):  # The web server will say so.
            current_embedder().load(download=True)

    is_first = not (settings.MODEL_DIR.exists() or settings.EMBEDDING_URL)
    if is_first:
        note(f"Fetching the model {current_embedder().name}…")
    thread = Thread(target=fetch if is_first else None, daemon=True)
    thread.start()
    return thread


def _start_broker(supervisor: Supervisor, home: Home) -> None:
    supervisor.start("broker", broker.command(home), os.environ)
    _wait_until(supervisor, broker.check)


def _start_servers(supervisor: Supervisor, port: int) -> None:
    note("Starting the web server, the worker and the scheduler…")
    supervisor.start("web server", *daemons.web(f"{HOST}:{port}", grace_seconds=5))
    supervisor.start("worker", *daemons.worker())
    _wait_until(supervisor, partial(_check_web, port))
    supervisor.start("scheduler", *daemons.scheduler())


def _check_web(port: int) -> None:
    try:
        with closing(HTTPConnection(HOST, port, timeout=READY_SECONDS)) as connection:
            connection.request("GET", "/readyz")
            if (status := connection.getresponse().status) != HTTPStatus.OK:
                raise HTTPException(f"status {status}")
    except (OSError, HTTPException) as error:
        raise Unavailable(f"The web server is not answering ({error}).") from None


def _wait_until(supervisor: Supervisor, check: Callable[[], None]) -> None:
    deadline = time.monotonic() + READY_SECONDS
    while True:
        if exited := supervisor.exited():
            raise Unavailable(f"The {exited[0]} stopped while starting; its error is above.")
        try:
            return check()
        except Unavailable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _restart_database(home: Home) -> None:
    if settings.RUNS_OWN_DATABASE:
        try:
            postgres.start(home)
        except Unavailable as error:
            note(error, style="yellow")


def _introduce_demo(address: str, founded: Founded) -> None:
    url = f"{address}/api/v1/souls/{founded.fleet[0].id}/recall"
    headers = [f"Authorization: Bearer {founded.api_key}", "Content-Type: application/json"]
    body = json.dumps({"query": demo.QUESTION})
    names = ", ".join(soul.name for soul in founded.fleet)
    say(f"\nThe demo org has the souls {names}. Copy its key now: it is not shown again.")
    say(f"API key: {founded.api_key}")
    say("\nSign in to the console, where you can create your own org. The link works once:")
    say(operators_link(Access.operator(founded.org), demo.OWNER))
    say("\nAsk one of them something:")
    say(shlex.join(["curl", "-s", url, "-H", headers[0], "-H", headers[1], "-d", body]))
