"""The home's own PostgreSQL, shared by `up` and any commands. The last one out stops it."""

import fcntl
import pwd
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.files import locked
from soulkeep.lib.terminal import note
from soulkeep.runtime.home import (
    ADMIN_ROLE,
    DATABASE,
    SERVER_ROLE,
    Home,
    is_locked,
    is_root,
    write_secret,
)
from soulkeep.runtime.processes import is_alive, wait_for_exit
from soulkeep.runtime.programs import program

UNPRIVILEGED_USER = "nobody"
SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "shared_buffers": "512MB",
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    # Recall reads indexes alone, which is quick only for rows that a vacuum has seen.
    "autovacuum_naptime": "10s",
    "autovacuum_vacuum_insert_scale_factor": "0.01",
    # A failed statement, and an error's detail, can quote memory text.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


@contextmanager
def running(home: Home) -> Iterator[None]:
    try:
        with locked(home.lock("database-users"), fcntl.LOCK_SH):
            start(home)
            yield
    finally:
        with locked(home.lock("database")):
            if not is_locked(home.lock("database-users")):
                _stop(home)


def start(home: Home) -> None:
    """Create and start the server as needed, and wait until it takes connections."""
    with locked(home.lock("database")):
        if not home.cluster.exists():
            _create_cluster(home)
        server = _postmaster(home) or _launch(home)
        while _pid_file_line(home, 0) != str(server.pid) or _pid_file_line(home, 7) != "ready":
            if not is_alive(server):
                raise Unavailable(f"PostgreSQL did not start; see {home.log('postgres')}.")
            time.sleep(0.02)


def _create_cluster(home: Home) -> None:
    draft = home.cluster.with_suffix(".new")  # Renamed when whole, so a kill leaves no half.
    shutil.rmtree(draft, ignore_errors=True)
    _private_folder(draft)
    options = ["--auth=reject", "--encoding=UTF8", "--locale=C", "--locale-provider=builtin"]
    initdb = [f"--username={ADMIN_ROLE}", "--builtin-locale=C.UTF-8", *options]
    program("initdb")
    note("Creating the database…")
    _run_to_end(home, draft, "initdb", initdb)
    (draft / "pg_hba.conf").write_text("local all all scram-sha-256\n")
    statements = [f"CREATE DATABASE {DATABASE}", f"CREATE ROLE {SERVER_ROLE} LOGIN"]
    for role in (ADMIN_ROLE, SERVER_ROLE):
        password = secrets.token_hex(24)
        write_secret(home.password_file(role), f"*:*:*:{role}:{password}")
        statements.append(f"ALTER ROLE {role} PASSWORD '{password}'")
    single_user = ["--single", "-c", "exit_on_error=on", "postgres"]
    _run_to_end(home, draft, "postgres", single_user, stdin="\n".join(statements))
    draft.rename(home.cluster)


def _launch(home: Home) -> psutil.Process:
    home.create_sockets()
    _private_folder(home.database_sockets)
    # PostgreSQL clears its own stale locks, unless their process id has gone to someone else.
    if (pid := _pid_file_line(home, 0)).isdigit() and psutil.pid_exists(int(pid)):
        (home.cluster / "postmaster.pid").unlink()
    for stale in home.database_sockets.iterdir():
        stale.unlink()
    settings = SETTINGS | {"unix_socket_directories": str(home.database_sockets)}
    return _spawn(home, home.cluster, "postgres", [f"--{k}={v}" for k, v in settings.items()])


def _stop(home: Home) -> None:
    if server := _postmaster(home):
        server.send_signal(signal.SIGINT)  # A "fast" shutdown: no waiting for clients.
        wait_for_exit([server], seconds=120)
    shutil.rmtree(home.database_sockets, ignore_errors=True)
    with suppress(OSError):
        home.sockets.rmdir()


def _postmaster(home: Home) -> psutil.Process | None:
    """The running server. The pid file alone proves nothing after a crash or a reboot."""
    with suppress(ValueError, psutil.Error):
        process = psutil.Process(int(_pid_file_line(home, 0)))
        if not is_alive(process):
            process.wait(0)  # Collects it, if it was our child.
        elif f"--unix_socket_directories={home.database_sockets}" in process.cmdline():
            return process
    return None


def _pid_file_line(home: Home, number: int) -> str:
    try:
        return (home.cluster / "postmaster.pid").read_text().splitlines()[number].strip()
    except (FileNotFoundError, IndexError):
        return ""


def _run_to_end(
    home: Home, cluster: Path, name: str, arguments: list[str], stdin: str = ""
) -> None:
    process = _spawn(home, cluster, name, arguments)
    try:
        process.communicate(stdin.encode() + b"\n")
    finally:
        process.wait()  # Even on Ctrl-C: it takes a second, and leaves nothing behind.
    if process.returncode:
        raise Unavailable(f"Could not create the database; see {home.log('postgres')}.")


def _spawn(home: Home, cluster: Path, name: str, arguments: list[str]) -> psutil.Popen:
    """Run one of PostgreSQL's programs on a data folder.

    They refuse to run as root, and no other user may enter root's folders. So for root they start
    inside the data folder, drop to another user there, and know it only as "where I am".
    """
    user = pwd.getpwnam(UNPRIVILEGED_USER) if is_root() else None
    with home.log("postgres").open("a") as log:
        return psutil.Popen(
            [program(name), *arguments],
            cwd=cluster,
            env={"PGDATA": "/proc/self/cwd" if user else str(cluster), "LC_ALL": "C", "TZ": "UTC"},
            user=user and user.pw_uid,
            group=user and user.pw_gid,
            extra_groups=user and [],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _private_folder(path: Path) -> None:
    path.mkdir(mode=0o700, exist_ok=True)
    if is_root():
        user = pwd.getpwnam(UNPRIVILEGED_USER)
        shutil.chown(path, user.pw_uid, user.pw_gid)
