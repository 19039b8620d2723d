"""Two web processes, two workers and two schedulers on one database, through a real PgBouncer."""

from functools import partial

import httpx2
import pytest

from benchmarks import audit
from benchmarks.cluster import POOL_SIZE, Cluster, pgbouncer, pgbouncer_program
from benchmarks.crowd import Client, Tenant
from memory.models import Memory
from orgs.access import Access
from orgs.services.quotas import set_quota
from tests.cast import at_once, run_due_jobs
from tests.ciphertext import column
from tests.portability.files import entries, parsed
from tests.servers import eventually

pytestmark = [
    pytest.mark.operations,
    pytest.mark.skipif(not pgbouncer_program(), reason="PgBouncer is not installed."),
]

ASYNC = {"Prefer": "respond-async"}


@pytest.fixture
def cluster(database):
    with pgbouncer() as url, Cluster() as running:
        running.start_parts(workers=2, schedulers=2, database_url=url)
        yield running
        assert running.dead() == []


def work(client):
    client.load(10)
    for action in [client.remember, client.recall, client.observe, client.browse] * 2:
        action()
    client.dream()


def test_all_of_it_works_through_a_pool_smaller_than_its_threads(cluster, superuser):
    tenants = [Tenant(cluster.port, number) for number in range(2)]
    set_quota(Access.operator(tenants[0].org), {"memories": 1000})
    clients = [Client(tenant, person) for tenant in tenants for person in range(POOL_SIZE)]

    at_once(*(partial(work, client) for client in clients))
    audit.wait_for_jobs()

    assert {a.status for client in clients for a in client.link.attempts} == {200, 201, 202}
    assert not any(audit.audit(clients).values()), audit.audit(clients)
    servers = "SELECT FROM pg_stat_activity WHERE application_name ~ '^(web|worker)'"
    assert 1 < superuser.execute(servers).rowcount <= POOL_SIZE

    # An export reads through cursors on the server, in a snapshot, while a thread renews its lease.
    headers = {"Authorization": f"Bearer {tenants[0].owner.key}"}
    address = f"http://127.0.0.1:{cluster.port}/api/v1"
    with httpx2.Client(base_url=address, headers=headers, timeout=90) as owner:

        def finished(response):
            job = f"jobs/{response.raise_for_status().json()['job_id']}"
            eventually(lambda: owner.get(job).json()["status"] in {"done", "failed"})
            assert owner.get(job).json()["status"] == "done", owner.get(job).text
            return job

        job = finished(owner.get(f"{tenants[0].soul}/export", headers=ASYNC))
        exported = {entry["id"] for entry in entries(parsed(owner.get(f"{job}/file").content))}
        assert len(exported) == owner.get("usage").json()["memories"]["used"] > 100
        finished(owner.delete("people/person-0"))
        assert owner.get("usage").json()["memories"]["used"] < len(exported)

        # Destroying an org waits for an advisory lock that each of its transactions shares.
        sure = {"name": "Org 0", "confirm": True, "i_mean_it": True}
        assert owner.post("org/destroy", json=sure).is_success
        assert owner.get("souls").status_code == 401
    clients[-1].recall()
    assert clients[-1].faults == []


def test_the_audit_notices_what_it_looks_for(live, superuser):
    tenant = Tenant(int(live.rpartition(":")[2]), 0)
    ana, bo = Client(tenant, 0), Client(tenant, 1)
    ana.load(2)
    bo.remember()
    ana.dream()
    run_due_jobs()
    assert not any(audit.audit([ana, bo]).values())

    [lost] = (i for i, text in column(superuser, Memory, "content").items() if "o0p0n1" in text)
    superuser.execute("UPDATE memory_memory SET content = 'o0p1n0' WHERE public_id = %s", [lost])
    ana.dreams.clear()

    writes, jobs, chains, crossings = map(" ".join, audit.audit([ana, bo]).values())
    assert writes == "o0p0n1 is lost. o0p1n0 is there once too often."
    assert ("started twice" in jobs, "does not verify" in chains) == (True, True)
    assert "in the wrong space" in crossings
