"""Time and peak memory for a long PDF, against a tenth of it: `python -m benchmarks.long_pdf`."""

import random
import time
from contextlib import suppress

import httpx2
import psutil
import typer
from fpdf import FPDF

from benchmarks.sandbox import Sandbox, sandbox
from benchmarks.server import BenchSoul
from soulkeep.lib.terminal import print_table

WORDS = [
    "staff",
    "travel",
    "budget",
    "leave",
    "office",
    "report",
    "client",
    "review",
    "policy",
    "approve",
    "quarter",
    "team",
]


def main(pages: int = 1000) -> None:
    """Upload each as a job, and watch the server's processes until the job is done."""
    with sandbox() as server:
        _measure(server, 2)  # So that neither pays for loading the code.
        short, long = _measure(server, pages // 10), _measure(server, pages)
    rows = [
        (name, f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}")
        for name, before, after in zip(
            ["Seconds", "The reader's peak, MB", "The largest process, MB"],
            short,
            long,
            strict=True,
        )
    ]
    print_table(["Measure", f"{pages // 10} pages", f"{pages} pages", "Ratio"], rows, empty="")


def _measure(server: Sandbox, pages: int) -> tuple[float, float, float]:
    admin, content = server.admin, _report(pages)
    soul = BenchSoul(admin)
    soul.wait_for_vectors()
    key = admin.call("POST", "keys", name="Upload", kind="service", scopes=["org:*"])["key"]
    started, reader, largest = time.perf_counter(), 0, 0
    job = httpx2.post(
        f"{admin.url}/api/v1/souls/{soul.id}/knowledge",
        files={"file": ("report.pdf", content)},
        headers={"Authorization": f"Bearer {key}", "Prefer": "respond-async"},
    ).json()["job_id"]
    while not (state := admin.call("GET", f"jobs/{job}"))["finished_at"]:
        for process in server.up.children(recursive=True):
            with suppress(psutil.Error):
                size = process.memory_info().rss
                largest = max(largest, size)
                reader = max(reader, size * ("memory.reading.child" in process.cmdline()))
        time.sleep(0.05)
    if state["status"] != "done":
        raise SystemExit(state["error"])
    return time.perf_counter() - started, reader / 1e6, largest / 1e6


def _report(pages: int) -> bytes:
    """Each page has a running head, a heading, three paragraphs, a table and its number."""
    report, chance = FPDF(), random.Random(1)
    report.set_auto_page_break(False)
    for number in range(1, pages + 1):
        report.add_page()
        for size, text in [(8, "Annual report"), (16, f"Part {number}")]:
            report.set_font("helvetica", size=size)
            report.cell(0, 12, text, new_x="LMARGIN", new_y="NEXT")
        report.set_font("helvetica", size=10)
        for _ in range(3):
            report.multi_cell(0, 5, " ".join(chance.choices(WORDS, k=60)).capitalize() + ".")
            report.ln(4)
        for row in [("Item", "Cost"), *((w, chance.randrange(999)) for w in WORDS[:5])]:
            for cell in row:
                report.cell(40, 6, str(cell), border=1)
            report.ln()
        report.text(100, 285, str(number))
    return bytes(report.output())


if __name__ == "__main__":
    typer.run(main)
