"""The TypeScript client: built, type-checked and run against a running server."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.environments import npm_packages, run
from tests.shared import CHECKOUT

pytestmark = pytest.mark.clients


def test_the_docs_example_and_the_rest_of_the_client(live, acme, soul, tmp_path):
    ignored = shutil.ignore_patterns("node_modules", "dist")
    package = shutil.copytree(CHECKOUT / "typescript", tmp_path / "client", ignore=ignored)
    tools = json.loads((package / "package.json").read_text())["devDependencies"]
    modules = npm_packages("typescript", *(f"{name}@{version}" for name, version in tools.items()))
    (package / "node_modules").symlink_to(modules)
    page = (CHECKOUT / "docs" / "integrate" / "typescript.md").read_text()
    agent = acme.service("org:*")
    (package / "use.ts").write_text(
        f"const url = {json.dumps(live)}, key = {json.dumps(agent.key)};\n"
        + re.search(r"```ts\n(.*?)```", page, re.DOTALL)[1]
        + Path(__file__).with_name("checks.ts").read_text()
    )

    run("node", "generate.mjs", cwd=package, env=os.environ | {"SOULKEEP_URL": live})
    served = (package / "src" / "schema.ts").read_text()
    unstarted = {
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(CHECKOUT),
    }
    run("npm", "run", "--no-update-notifier", "build", cwd=package, env=unstarted)
    assert (package / "src" / "schema.ts").read_text() == served
    options = "--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext"
    run(modules / ".bin" / "tsc", *options, "use.ts", cwd=package)
    *recalled, checked = run("node", "use.js", cwd=package).splitlines()

    assert "Prefers green tea." in recalled
    assert json.loads(checked) == {
        "paged": ["Four", "Three", "One"],
        "fields": ["importance"],
        "missing": 404,
        "org": agent.get("me")["org"],
    }
