"""Tests run on the local runtime's PostgreSQL and Valkey, as the server's restricted role.

Nothing is wrapped in a transaction: commits, locks and policies are the real ones, and the tables
are emptied after each test.
"""

import gc
import os
import shutil
import socket
import time
from functools import cache
from ipaddress import ip_network
from threading import Thread

import httpcore2
import psycopg
import pytest
import uvicorn
from django.conf import settings
from django.db import connections
from hypothesis import settings as hypothesis_settings

from memory.fetching import downloads
from memory.media import whisper
from soulkeep.cli import dispatch
from soulkeep.lib.files import locked
from soulkeep.lib.redis import redis_client
from soulkeep.runtime import broker, installation
from soulkeep.runtime.processes import Supervisor
from tests.certificates import Certificate
from tests.clusters import furnish
from tests.commands import Outcome
from tests.foundings import Founding, empty_tables
from tests.mailpit import Mailpit
from tests.marks import plant
from tests.scripted_model import ScriptedModel
from tests.servers import eventually

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("quick")

# Each of the tests' many clients would load the system's certificates again.
httpcore2.default_ssl_context = cache(httpcore2.default_ssl_context)

SLOWEST = {"test_up.py", "test_doctor.py", "test_leaks.py"}


def pytest_collection_modifyitems(items):
    """The longest first, so that no process is left to finish one alone."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


def pytest_collection_finish():
    """Or the collector would walk all that has been imported, again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def runtime(django_db_blocker, request):
    home = installation.current_home()
    with django_db_blocker.unblock():
        furnish(home)
    with django_db_blocker.unblock(), installation.ready(), Supervisor(home.path) as supervisor:
        supervisor.start("broker", broker.command(home), os.environ)
        settings.MODEL_DIR.mkdir(parents=True, exist_ok=True)
        with locked(settings.MODEL_DIR / "fetch.lock"):  # Test processes share the one copy.
            marks = {mark.name for item in request.session.items for mark in item.iter_markers()}
            for name, download in downloads().items():
                # No quick test transcribes, or starts a worker that would fetch it.
                if name != whisper.model_name() or marks & {"journey", "operations", "clients"}:
                    download()
        while not home.broker_socket.exists():
            assert not supervisor.exited()
            time.sleep(0.01)
        yield supervisor
    shutil.rmtree(home.path)
    shutil.rmtree(home.sockets, ignore_errors=True)


@pytest.fixture(scope="session")
def superuser(runtime):
    """A connection that no policy binds: for looking at everything, and for tampering."""
    parameters = connections["admin"].get_connection_params()
    with psycopg.connect(**parameters, autocommit=True) as connection:
        # The home is thrown away, so no commit need wait for the disk.
        connection.execute("ALTER SYSTEM SET fsync = off")
        connection.execute("SELECT pg_reload_conf()")
        yield connection


@pytest.fixture(scope="session")
def foundings(superuser):
    return {name: Founding(name, superuser) for name in ("Acme", "Globex")}


@pytest.fixture
def database(superuser, foundings):
    yield
    empty_tables(superuser)
    redis_client().flushall()


@pytest.fixture
def acme(database, foundings):
    return foundings["Acme"].again()


@pytest.fixture
def globex(database, foundings):
    return foundings["Globex"].again()


@pytest.fixture
def soul(acme):
    """The path of a soul that everyone in Acme can use."""
    return acme.soul()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Stands in for DNS, so that no test looks a name up. Unlisted names get a public address."""
    addresses = {}
    monkeypatch.setattr(
        "soulkeep.lib.outbound.resolve", lambda host: addresses.get(host, ["1.2.3.4"])
    )
    connect = socket.socket.connect

    def connect_to_loopback(connection, address):
        assert address[0] != "1.2.3.4", "A test tried to deliver to the stand-in address."
        return connect(connection, address)

    monkeypatch.setattr(socket.socket, "connect", connect_to_loopback)
    return addresses


@pytest.fixture
def planted(acme, soul):
    return plant(acme, soul)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return Certificate.made_in(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def mailpit():
    with Mailpit.running() as server:
        yield server


@pytest.fixture
def mailbox(mailpit, settings):
    """Mail is set up, and goes to a real SMTP server."""
    settings.EMAIL_BACKEND = "soulkeep.lib.smtp.Backend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailpit.smtp_port
    mailpit.empty()
    return mailpit


@pytest.fixture(scope="session")
def model_server():
    with ScriptedModel.running() as server:
        yield server


@pytest.fixture
def model(acme, model_server, names, settings):
    """Acme has a language model, on loopback, which answers what the test tells it to."""
    names["model.example"] = ["127.0.0.1"]
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    model_server.reset()
    engine = {"provider": "openai", "model": "scripted", "url": model_server.url, "api_key": "k3y"}
    acme.owner.put("engine", **engine)
    return model_server


@pytest.fixture(scope="session")
def asgi_server(runtime):
    """The ASGI entry on loopback, in a thread of this process, and so on the tests' database."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(
                "soulkeep.asgi:application", log_config=None, timeout_graceful_shutdown=1
            )
        )
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        eventually(lambda: server.started or not thread.is_alive())
        assert server.started
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def live(asgi_server, database):
    """A running server's address."""
    return asgi_server


@pytest.fixture
def limits(monkeypatch):
    def set_limits(**values):
        monkeypatch.setattr(settings, "LIMITS", settings.LIMITS.model_copy(update=values))

    return set_limits


@pytest.fixture
def command(database, capsys):
    """Run `soulkeep ARGUMENTS` in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = dispatch.run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
