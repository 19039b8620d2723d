"""The console's pages in a new org and in a very large one: `python -m benchmarks.console`."""

from benchmarks.sandbox import sandbox  # isort: skip

import time
from functools import partial

import httpx2

from benchmarks.fills import crowd
from benchmarks.synthetic import settle
from benchmarks.timing import timed
from governance.services.demo import OWNER
from orgs.access import Access
from orgs.selectors.orgs import choose_org
from orgs.services.accounts import operators_link
from soulkeep.lib.terminal import note, print_table, say

PEOPLE, EACH, SHARED = 10_000, 90, 100_000
INVITES_IN_A_LIST = 2000


def main() -> None:
    with sandbox() as server, httpx2.Client(base_url=f"{server.admin.url}/console/") as browser:
        link = operators_link(Access.operator(choose_org(None)), OWNER)
        browser.get(server.admin.url + httpx2.URL(link).path)
        soul = server.admin.call("GET", "souls/Arrow")["id"]
        pages = ["", "people/", "people/?q=member77", "invites/", "scopes/", "keys/", "journal/"]
        pages += ["jobs/", "my-memory/", f"souls/{soul}/"]
        pages += [f"{page}?soul={soul}" for page in ("memories/", "knowledge/", "knowledge/new/")]

        def visit(page: str) -> None:
            browser.get(page, timeout=60).raise_for_status()

        def medians() -> list[float]:
            settle()
            return [timed([partial(visit, page)] * 15).median_ms for page in pages]

        small = medians()
        note("Filling…")
        crowd(soul, people=PEOPLE, each=EACH, shared=SHARED)
        for first in range(0, PEOPLE, INVITES_IN_A_LIST):
            text = "\n".join(f"new{first + n}@example.com" for n in range(INVITES_IN_A_LIST))
            started = time.perf_counter()
            server.admin.call("POST", "invites/bulk", text=text, scopes=["org:sales"], apply=True)
        say(f"Inviting a list of {INVITES_IN_A_LIST:,}: {time.perf_counter() - started:.1f} s")
        rows = [
            ("/" + page.replace(soul, "…"), f"{new:.0f}", f"{large:.0f}", f"{large / new:.1f}")
            for page, new, large in zip(pages, small, medians(), strict=True)
        ]
    print_table(["Page", "New org, ms", "Large org, ms", "Ratio"], rows, empty="")


if __name__ == "__main__":
    main()
