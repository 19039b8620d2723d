"""Installing PostgreSQL, pgvector and Valkey from conda-forge."""

import asyncio
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.terminal import note
from soulkeep.runtime.home import locked

# A data folder opens only under the major version that made it.
POSTGRESQL_MAJOR = 18
PACKAGES = [f"postgresql {POSTGRESQL_MAJOR}.*", "pgvector >=0.8", "valkey-server >=9"]


def program(name: str) -> Path:
    """The path of one of the programs, which are installed first if they are missing."""
    prefix: Path = settings.PROGRAMS_DIR / f"postgresql-{POSTGRESQL_MAJOR}"
    finished = prefix / ".installed"
    if not finished.exists():
        previous_umask = os.umask(0o022)  # For root, another user must be able to run them.
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with locked(prefix.parent / "install.lock"):
                if not finished.exists():
                    _install(prefix)
                    finished.touch()
        finally:
            os.umask(previous_umask)
    return prefix / "bin" / name


def _install(prefix: Path) -> None:
    note(f"Installing PostgreSQL {POSTGRESQL_MAJOR}, pgvector and Valkey from conda-forge…")
    shutil.rmtree(prefix, ignore_errors=True)
    with TemporaryDirectory(dir=prefix.parent) as downloads:
        try:
            asyncio.run(download(PACKAGES, prefix, Path(downloads)))
        except Exception as error:  # noqa: BLE001 - rattler's errors share no base class.
            raise Unavailable(
                f"Could not install PostgreSQL and Valkey from conda-forge ({error}); check the "
                "network, or set DATABASE_URL and REDIS_URL to existing servers."
            ) from None


async def download(packages: list[str], prefix: Path, downloads: Path) -> None:
    import rattler  # Only a first start needs it.

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages")
