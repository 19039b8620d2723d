"""Other projects' packages, installed on first use and kept between runs."""

import os
import shutil
import subprocess
import sys
from hashlib import sha256

from django.conf import settings

from soulkeep.lib.files import locked
from tests.servers import PATIENCE_SECONDS


def npm_packages(name, *packages):
    """Their `node_modules`."""

    def install(folder):
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
        run("npm", "install", *options, "--prefix", folder, *packages, timeout=None)

    return _installed(name, packages, install) / "node_modules"


def python_environment(name, *packages):
    """Its `bin`."""

    def install(folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
        unshared = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        run(*pip, "install", "--no-compile", *packages, env=unshared, timeout=None)

    return _installed(name, packages, install) / "bin"


def run(*command, timeout=2 * PATIENCE_SECONDS, input="", **options):
    """What it prints. It must succeed."""
    done = subprocess.run(
        command, input=input, capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _installed(name, packages, install):
    folder = settings.MODEL_DIR.parent / f"{name}-{sha256(repr(packages).encode()).hexdigest()[:8]}"
    folder.parent.mkdir(exist_ok=True)
    with locked(folder.with_suffix(".lock")):
        if not (folder / ".installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / ".installed").touch()
    return folder
