"""A large soul, in and out as a job: `python -m benchmarks.portability`."""

from benchmarks.sandbox import sandbox  # isort: skip

import json
import random
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import httpx2
import psutil

from soulkeep.lib.terminal import note, print_table

SIZES = [10_000, 100_000]
PEOPLE, VOCABULARY, WORDS_EACH = 100, 20_000, 20
LAYERS = ("episodic", "semantic")


def soul_file(size: int) -> bytes:
    """With the fields that the `soul` tool fills, and words as uneven in use as real ones."""
    chance, start = random.Random(size), datetime(2026, 1, 1, tzinfo=UTC).replace(tzinfo=None)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=7)) for _ in range(VOCABULARY)]
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        archive.writestr("soul.json", json.dumps({"identity": {"name": f"Soul {size}"}}))
        for first, layer in enumerate(LAYERS):
            entries = []
            for number in range(first, size, len(LAYERS)):
                text = " ".join(
                    words[int(VOCABULARY ** chance.random()) - 1] for _ in range(WORDS_EACH)
                )
                moment = (start + timedelta(minutes=number)).isoformat()
                entries.append(
                    {
                        "id": f"{number:012x}",
                        "type": layer,
                        "content": text,
                        "abstract": text[:60],
                        "user_id": f"user-{number % PEOPLE}",
                    }
                    | {
                        "created_at": moment,
                        "last_accessed": moment,
                        "access_count": 1,
                        "access_timestamps": [moment],
                    }
                )
            archive.writestr(f"memory/{layer}.json", json.dumps(entries))
    return content.getvalue()


class Run:
    def __init__(self, client: httpx2.Client, up: psutil.Process) -> None:
        self._client, self._up = client, up
        self.peak_megabytes = 0.0

    def timed(self, method: str, path: str, **body: Any) -> tuple[Any, float]:
        started = time.perf_counter()
        queued = self._client.request(method, path, headers={"Prefer": "respond-async"}, **body)
        while not (job := self._client.get(f"jobs/{queued.json()['job_id']}").json())[
            "finished_at"
        ]:
            self._weigh()
            time.sleep(0.25)
        if job["status"] != "done":
            sys.exit(job["error"])
        return job, time.perf_counter() - started

    def stop_embedding(self) -> None:
        """It would share the cores with what is timed next."""
        for job in self._client.get("jobs").json()["results"]:
            if not job["finished_at"]:
                self._client.post(f"jobs/{job['id']}/cancel", json={})
        time.sleep(3)

    def _weigh(self) -> None:
        for child in self._up.children(recursive=True):
            with suppress(psutil.Error):
                if "postgres" not in child.name():
                    self.peak_megabytes = max(self.peak_megabytes, child.memory_info().rss / 2**20)


def main() -> None:
    results = []
    with sandbox() as (admin, up):
        key = admin.call("POST", "keys", name="Benchmark", kind="member")["key"]
        headers = {"Authorization": f"Bearer {key}"}
        client = httpx2.Client(base_url=f"{admin.url}/api/v1", headers=headers, timeout=60)
        for size in SIZES:
            note(f"{size:,} memories…")
            run = Run(client, up)
            job, inward = run.timed("POST", "souls/import", files={"file": soul_file(size)})
            run.stop_embedding()
            job, outward = run.timed("GET", f"souls/{job['result']['id']}/export")
            with ZipFile(BytesIO(client.get(f"jobs/{job['id']}/file").content)) as archive:
                if sum(len(json.loads(archive.read(f"memory/{n}.json"))) for n in LAYERS) != size:
                    sys.exit("The export has lost memories.")
            results.append((size, inward, outward, run.peak_megabytes))
    _, least_in, least_out, _ = results[0]
    print_table(
        ["Memories", "Import, s", "Ratio", "Export, s", "Ratio", "Largest process, MB"],
        [
            (
                f"{n:,}",
                f"{i:.1f}",
                f"{i / least_in:.1f}",
                f"{o:.1f}",
                f"{o / least_out:.1f}",
                f"{peak:.0f}",
            )
            for n, i, o, peak in results
        ],
        empty="",
    )


if __name__ == "__main__":
    main()
