"""The container image: built with no daemon, and run as its own user.

No registry is assumed, so Debian's Python on a bootstrapped system stands in for its base.
"""

import json
import os
import shlex
import shutil
import ssl
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest
from django.conf import settings

from soulkeep.runtime.processes import GRACE_SECONDS, is_alive, wait_for_exit
from soulkeep.runtime.programs import program
from tests.servers import PATIENCE_SECONDS, Installation, eventually
from tests.shared import CHECKOUT

pytestmark = [
    pytest.mark.install,
    pytest.mark.skipif(
        not (shutil.which("buildah") and shutil.which("mmdebstrap")) or os.geteuid() != 0,
        reason="needs root, `buildah` and `mmdebstrap`",
    ),
]

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
UP = ["/opt/soulkeep/bin/python", "/opt/soulkeep/bin/soulkeep", "up"]


@pytest.fixture
def buildah(tmp_path):
    storage = ["--root", tmp_path / "root", "--runroot", tmp_path / "run", "--storage-driver=vfs"]
    yield ["buildah", *map(str, storage)]
    shutil.rmtree(tmp_path / "root", ignore_errors=True)


def make_base(buildah, folder):
    """It trusts what this machine does, and reaches the model hub as this machine does."""
    packages = "--include=python3-venv,python-is-python3,ca-certificates,passwd,libstdc++6"
    bootstrap = ["mmdebstrap", "--quiet", "--variant=essential", packages, "bookworm", folder]
    subprocess.check_call(bootstrap)
    shutil.copy(ssl.get_default_verify_paths().cafile or CERTIFICATES, f"{folder}{CERTIFICATES}")
    passed = {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")}
    passed |= dict.fromkeys(["PIP_CERT", "SSL_CERT_FILE"], CERTIFICATES)
    passed["PATH"] = "/usr/local/bin:/usr/sbin:/usr/bin"
    base = subprocess.check_output([*buildah, "from", "scratch"], text=True).strip()
    subprocess.check_call([*buildah, "add", "--quiet", base, folder, "/"])
    subprocess.check_call(
        [*buildah, "config", *(f"--env={n}={v}" for n, v in passed.items()), base]
    )
    subprocess.check_call([*buildah, "commit", "--quiet", "--rm", base, "base"])


@contextmanager
def up_inside(installation):
    """Buildah passes a signal on as SIGKILL, which would leave the servers of `up` running."""
    with installation.up() as server:
        try:
            yield server
        finally:
            inside = server.process.children(recursive=True)
            for process in inside:
                with suppress(psutil.NoSuchProcess):
                    # Its parent, which is Buildah's, has the same arguments.
                    if process.cmdline()[:3] == UP:
                        process.terminate()
            wait_for_exit([server.process], seconds=PATIENCE_SECONDS)
            wait_for_exit(inside, seconds=GRACE_SECONDS)
            left = [process for process in inside if is_alive(process)]
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    assert left == []


def test_the_image_builds_and_recalls_with_no_network(buildah, tmp_path):
    make_base(buildah, tmp_path / "base")
    files = ["--file=deploy/Dockerfile", "--ignorefile=deploy/Dockerfile.dockerignore"]
    build = ["build", "--isolation=chroot", "--build-arg=BASE=localhost/base", "--tag=soulkeep"]
    subprocess.check_call([*buildah, *build, *files, "."], cwd=CHECKOUT)
    container = subprocess.check_output([*buildah, "from", "soulkeep"], text=True).strip()
    described = json.loads(subprocess.check_output([*buildah, "inspect", container]))
    program("postgres")
    # The image has no database of its own, so it is lent this machine's programs.
    programs = settings.PROGRAMS_DIR  # At the same path, which is written into them.
    lent = [f"--volume={programs}:{programs}:ro", f"--env=SOULKEEP_PROGRAMS_DIR={programs}"]
    run = [*buildah, "run", "--isolation=chroot", *lent, "--env=HF_HUB_OFFLINE=1", container, "--"]
    installation = Installation(tmp_path)
    installation.program = tmp_path / "soulkeep"
    entry = described["OCIv1"]["config"]["Entrypoint"]
    installation.program.write_text(f'#!/bin/sh\nexec {shlex.join([*run, *entry])} "$@"\n')
    installation.program.chmod(0o755)

    assert subprocess.check_output([*run, "id", "-u"], text=True).strip() == "10001"
    with up_inside(installation) as server, server.client(server.demo_key) as owner:
        soul = owner.post("souls", json={"name": "Helper"}).json()["id"]
        written = owner.post(f"souls/{soul}/memories", json={"content": "Unser Hund heißt Bello."})

        def recalled():
            found = owner.post(f"souls/{soul}/recall", json={"query": "our dog"}).json()
            return written.json()["id"] in [memory["id"] for memory in found["memories"]]

        eventually(recalled)  # Across languages, so the models in the image work.
