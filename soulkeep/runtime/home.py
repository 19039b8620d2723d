"""Where things are in `SOULKEEP_HOME`. Settings read this, so it must not read them."""

import fcntl
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from psycopg.conninfo import make_conninfo

from soulkeep.lib.crypto import new_secret
from soulkeep.lib.errors import Conflict, Unavailable
from soulkeep.lib.files import locked, save_privately

DATABASE = "soulkeep"
SERVER_ROLE = "soulkeep"
ADMIN_ROLE = "soulkeep_admin"


def is_root() -> bool:
    return os.geteuid() == 0


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def programs(self) -> Path:
        # For root, PostgreSQL runs as another user, who cannot reach a program in root's folders.
        return Path("/var/cache/soulkeep") if is_root() else self.path / "programs"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def cluster(self) -> Path:
        return self.path / "postgres"

    @property
    def master_key(self) -> Path:
        return self.path / "secrets" / "master.key"

    @property
    def previous_master_key(self) -> Path:
        """There only while a rotation is unfinished."""
        return self.path / "secrets" / "previous-master.key"

    @property
    def sockets(self) -> Path:
        """Outside the home, because a socket's path may have only about 100 bytes."""
        digest = hashlib.sha256(bytes(self.path)).hexdigest()[:16]
        return Path(f"/tmp/soulkeep-{os.geteuid()}-{digest}")

    @property
    def database_sockets(self) -> Path:
        return self.sockets / "postgres"

    @property
    def broker_socket(self) -> Path:
        return self.sockets / "valkey.sock"

    @property
    def address(self) -> Path:
        """Where `up` last listened, so that commands can print links to it."""
        return self.path / "run" / "address"

    def default_keys(self, erasure_list: Path | None) -> Path:
        """Whoever has placed the erasure list has a folder that lasts, and that all hosts share."""
        own = self.path / "keys"
        return erasure_list / "keys" if erasure_list and not own.exists() else own

    def password_file(self, role: str) -> Path:
        return self.path / "secrets" / f"{role}.pgpass"

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    def lock(self, name: str) -> Path:
        return self.path / "run" / f"{name}.lock"

    @contextmanager
    def claimed(self, refusal: str) -> Iterator[None]:
        """Be the only `up`, restore or rotation that runs from this home."""
        self.create()
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.lock("up"), fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                raise Conflict(refusal) from None
            yield

    @property
    def is_claimed(self) -> bool:
        return is_locked(self.lock("up"))

    def database_url(self, role: str) -> str:
        return make_conninfo(
            host=str(self.database_sockets),
            port=5432,
            dbname=DATABASE,
            user=role,
            passfile=str(self.password_file(role)),
        )

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in ("secrets", "logs", "run"):
            (self.path / folder).mkdir(mode=0o700, exist_ok=True)

    def create_sockets(self) -> None:
        self.sockets.mkdir(exist_ok=True, mode=0o700)
        found = self.sockets.lstat()
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
            raise Unavailable(f"{self.sockets} belongs to another user; remove it and try again.")
        self.sockets.chmod(0o711 if is_root() else 0o700)

    def read_address(self) -> str:
        return self.address.read_text() if self.address.exists() else "http://127.0.0.1:8000"

    def create_master_key(self) -> None:
        write_secret(self.master_key, new_secret())


def write_secret(path: Path, text: str) -> None:
    save_privately(BytesIO(f"{text}\n".encode()), path)


def is_locked(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
