"""The median recall, against an earlier commit's: `python -m benchmarks.recall_ratio FILE`.

Each commit runs as a throw-away installation of its own. They get the same data, and take turns.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from socket import create_server
from typing import Annotated

import typer

from benchmarks.locomo_data import Conversation, read_conversations
from benchmarks.server import Api, BenchSoul, FileArgument
from benchmarks.timing import report, timed_in_turns
from soulkeep.lib.terminal import note
from soulkeep.runtime.home import Home

ROOT = Path(__file__).resolve().parent.parent
SHARED = "org:*"
_UP = "from soulkeep.main import main; main()"
_ELSEWHERE = ("DATABASE_URL", "DATABASE_ADMIN_URL", "REDIS_URL", "SOULKEEP_PUBLIC_URL")


def main(
    file: FileArgument,
    before: Annotated[str, typer.Option(help="The commit to compare with.")] = "4b14372",
    conversations: Annotated[int, typer.Option(min=1, help="How many of the file's.")] = 3,
    turns: Annotated[int, typer.Option(min=2, help="At most this many of each.")] = 1000,
    rounds: Annotated[int, typer.Option(min=0, help="Of timing; 0 only loads the data.")] = 3,
) -> None:
    chosen = read_conversations(file)[:conversations]
    with (
        tempfile.TemporaryDirectory() as folder,
        _serving(ROOT, Path(folder, "now")) as ours,
        _serving(_checked_out(before, Path(folder, "code")), Path(folder, "then")) as theirs,
    ):
        for name, load in [("remembered turns", _remembered), ("answers with sources", _answered)]:
            note(f"Loading {name}…")
            souls = [load(admin, chosen, turns) for admin in (ours, theirs)]
            for admin in (ours, theirs):
                while admin.call("GET", "status")["jobs_pending"]:
                    time.sleep(0.5)
            asked = [(c.name, question.text) for c in chosen for question in c.questions]
            calls = [[partial(s.recall, text, user_id=who) for who, text in asked] for s in souls]
            for call in (call for each in calls for call in each[:20]):
                call()  # To compile the statements and fill the caches.
            if rounds:
                (_, now_ms), (_, then_ms) = timed_in_turns(*(each * rounds for each in calls))
                report(f"Median recall among {name}, against {before}", now_ms, then_ms)


def _remembered(admin: Api, conversations: Sequence[Conversation], turns: int) -> BenchSoul:
    soul = BenchSoul(admin)
    for conversation in conversations:
        soul.load(list(conversation.turns.values())[:turns], user_id=conversation.name)
    soul.wait_for_vectors()
    return soul


def _answered(admin: Api, conversations: Sequence[Conversation], turns: int) -> BenchSoul:
    """The hard case: the replies are shared memories too, so most answers hang from some."""
    soul = BenchSoul(admin, outsider_scopes=[SHARED])
    texts = {c.name: [turn["content"] for turn in c.turns.values()][:turns] for c in conversations}
    soul.load([{"content": text} for each in texts.values() for text in each[1::2]], scope=SHARED)
    soul.wait_for_vectors()
    for name, each in texts.items():
        for said, reply in zip(each[::2], each[1::2], strict=False):
            soul.answer(said, reply, user_id=name)
    soul.wait_for_vectors()
    return soul


def _checked_out(commit: str, folder: Path) -> Path:
    tree = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if tree.returncode:
        sys.exit(f"This checkout lacks the commit {commit}.")
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=tree.stdout, check=True)
    return folder


@contextmanager
def _serving(code: Path, home: Path) -> Iterator[Api]:
    with create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    downloads = Home(ROOT / ".cache")
    environment = {
        "SOULKEEP_PROGRAMS_DIR": str(downloads.programs),
        "SOULKEEP_MODEL_DIR": str(downloads.models),
        **{name: value for name, value in os.environ.items() if name not in _ELSEWHERE},
        "SOULKEEP_HOME": str(home),
        "SOULKEEP_MASTER_KEY": os.urandom(32).hex(),
        "PYTHONPATH": str(code),
        "PYTHONUNBUFFERED": "1",
    }
    command = [sys.executable, "-c", _UP, "up", "--port", str(port)]
    home.parent.chmod(0o755)  # Under root, PostgreSQL runs as another user.
    with subprocess.Popen(
        command, cwd=code, env=environment, stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            keys = (line.split()[-1] for line in up.stdout or [] if line.startswith("API key:"))
            yield Api(f"http://127.0.0.1:{port}", next(keys, "") or sys.exit("It did not start."))
        finally:
            up.terminate()


if __name__ == "__main__":
    typer.run(main)
