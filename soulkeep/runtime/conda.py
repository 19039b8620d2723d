"""A script that installs packages from conda-forge: `conda.py PREFIX DOWNLOADS PACKAGE…`.

It imports nothing of ours, since it runs in an environment that has only its installer.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def download(packages: list[str], prefix: Path, downloads: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(download(sys.argv[3:], Path(sys.argv[1]), Path(sys.argv[2])))
