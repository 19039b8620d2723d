"""Other projects' packages, installed on first use and kept between runs."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from django.conf import settings

from soulkeep.lib.files import locked
from tests.servers import PATIENCE_SECONDS


def npm_packages(name, *packages, overrides=None, build=None):
    """Their `node_modules`. `overrides` replaces dependencies; `build` names one to compile."""

    def install(folder):
        if overrides:
            folder.mkdir()
            (folder / "package.json").write_text(json.dumps({"overrides": overrides}))
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
        run("npm", "install", *options, "--prefix", folder, *packages, timeout=None)
        if build:
            _compile(folder / "node_modules", build)

    return _installed(name, (*packages, *(overrides or {}).items()), install) / "node_modules"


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


def _compile(modules, package):
    """Against the headers that came with Node.js, and unoptimised, which is much faster."""
    node = Path(run("node", "-p", "process.execPath").strip())
    run(
        *(modules / ".bin" / "node-gyp", "rebuild", f"--nodedir={node.parents[1]}", "--jobs=2"),
        cwd=modules / package,
        env=os.environ | {"CFLAGS": "-O0", "CXXFLAGS": "-O0"},
        timeout=None,
    )


def _installed(name, packages, install):
    folder = settings.MODEL_DIR.parent / f"{name}-{sha256(repr(packages).encode()).hexdigest()[:8]}"
    folder.parent.mkdir(exist_ok=True)
    with locked(folder.with_suffix(".lock")):
        if not (folder / ".installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / ".installed").touch()
    return folder
