"""The console's pages in a new org and in a very large one: `python -m benchmarks.console`."""

from benchmarks.sandbox import sandbox  # isort: skip

import time
from functools import partial

import httpx
from django.db import connections

from benchmarks.synthetic import settle
from benchmarks.timing import timed
from common.terminal import note, print_table, say
from governance.services.demo import OWNER
from orgs.access import Access
from orgs.selectors.orgs import choose_org
from orgs.services.accounts import operators_link

PEOPLE, EACH, SHARED = 10_000, 90, 100_000
INVITES_IN_A_LIST = 2000

# In SQL, and with no postings or vectors, which no list reads.
_FILL = f"""
WITH sample AS (
    SELECT space.* FROM memory_space space WHERE soul_id = %(soul)s
), account AS (
    INSERT INTO orgs_account (id, email, name, password, login_round, created_at)
    SELECT gen_random_uuid(), 'member' || n || '@example.com', 'Member ' || n, '!', 0, now()
    FROM generate_series(1, {PEOPLE}) n RETURNING id, email, name
), person AS (
    INSERT INTO orgs_person (id, org_id, created_at, user_id, name, role, account_id, is_paused)
    SELECT gen_random_uuid(), org_id, now(), email, name, 'member', account.id, false
    FROM account, sample RETURNING id, org_id, user_id
), alias AS (
    INSERT INTO orgs_alias (id, org_id, created_at, person_id, name)
    SELECT gen_random_uuid(), org_id, now(), id, user_id FROM person
), granted AS (
    INSERT INTO orgs_grant (
        id, org_id, created_at, person_id, node_id, subtree, level, for_outsiders
    ) SELECT gen_random_uuid(), person.org_id, now(), person.id, node.id, true, 'write', false
    FROM person, orgs_scope node WHERE node.name = 'org:sales'
), personal AS (
    INSERT INTO memory_space (
        id, org_id, created_at, soul_id, owner_id, scopes, covered_by, memory_count, term_count
    ) SELECT gen_random_uuid(), org_id, now(), %(soul)s, id, '{{}}', '{{}}', {EACH}, 0 FROM person
    RETURNING id, org_id
)
INSERT INTO memory_memory (
    public_id, space_id, org_id, content, layer, domain, state, visibility, importance, confidence,
    emotion, speaker, conversation, entities, occurred_at, recorded_at, metadata, salt,
    sensitivity, is_pinned, correction_reason
) SELECT gen_random_uuid(), id, org_id, repeat('A memory. ', 12), 'episodic', 'default', 'active',
    'public', 5, 1, '', '', '', '{{}}', now(), now(), '{{}}', '', 'normal', false, ''
FROM (SELECT id, org_id, {SHARED} AS size FROM sample UNION ALL SELECT *, {EACH} FROM personal) s,
    generate_series(1, size)
"""


def main() -> None:
    with sandbox() as server, httpx.Client(base_url=f"{server.admin.url}/console/") as browser:
        link = operators_link(Access.operator(choose_org(None)), OWNER)
        browser.get(server.admin.url + httpx.URL(link).path)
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
        with connections["admin"].cursor() as cursor:
            cursor.execute(_FILL, {"soul": soul})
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
