"""The home's own Valkey. It saves nothing: only the last seconds of the read log are at stake."""

from redis import RedisError

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.redis import redis_client
from soulkeep.runtime.home import Home
from soulkeep.runtime.programs import program


def command(home: Home) -> list[str]:
    home.create_sockets()
    settings = {
        "port": "0",
        "unixsocket": str(home.broker_socket),
        "unixsocketperm": "600",
        "save": "",
        "logfile": str(home.log("valkey")),
        # A title would overwrite the environment, by which the supervisor knows its orphans.
        "set-proc-title": "no",
    }
    options = [part for name, value in settings.items() for part in (f"--{name}", value)]
    return [str(program("valkey-server")), *options]


def check() -> None:
    try:
        redis_client().ping()
    except RedisError as error:
        raise Unavailable(
            f"The broker is not answering ({error}); memories are stored and found by their "
            "words, but get no vectors until it does."
        ) from None
