"""Two orgs stand for two servers here. They talk over HTTP, and share nothing else."""

from ipaddress import ip_network

import pytest

from governance.models import Carried
from governance.peers.selectors import EXCHANGE_JOB
from orgs.tenancy import org_transaction
from tests.cast import run_due_jobs

SALES = "org:sales"


class Side:
    def __init__(self, company, soul, peer):
        self.company, self.owner, self.soul = company, company.owner, soul
        self.peer = f"peers/{peer['id']}"

    def write(self, content, **fields):
        return self.owner.remember(self.soul, content, **{"scope": SALES} | fields)["id"]

    def correct(self, memory_id, content):
        return self.owner.post(f"{self.soul}/memories/{memory_id}/supersede", content=content)

    def change(self, memory_id, **marks):
        return self.owner.patch(f"{self.soul}/memories/{memory_id}", **marks)

    def forget(self, **which):
        return self.owner.post(f"{self.soul}/forget", 200, apply=True, **which)["receipt"]

    def memory(self, memory_id):
        versions = self.owner.get(f"{self.soul}/memories/{memory_id}/history")["versions"]
        return next(version for version in versions if version["id"] == memory_id)

    def confirmations(self, receipt):
        return [p["state"] for p in self.owner.get(f"erasure-receipts/{receipt['id']}")["peers"]]

    @property
    def contents(self):
        return self.owner.contents(self.soul)

    @property
    def state(self):
        return self.owner.get(self.peer)

    @property
    def verifies(self):
        return self.owner.get(f"{self.soul}/verify")["valid"]


class Pair:
    def __init__(self, acme, globex, soul, *, here=None, **terms):
        terms = {"name": "Lisbon", "scopes": [f"{SALES}:*"], "both_ways": True} | terms
        self.invitation = made = acme.owner.post(f"{soul}/peers", **terms)
        given = {name: made[name] for name in ("address", "phrase")}
        peer = globex.owner.post(
            "peers", name="Head office", both_ways=terms["both_ways"], soul=here, **given
        )
        self.host = Side(acme, soul, made["peer"])
        self.follower = Side(globex, f"souls/{peer['soul_id']}", peer)
        self.exchange()

    def __iter__(self):
        return iter((self.host, self.follower))

    def exchange(self, *, breaks=False):
        with org_transaction(self.host.company.org.id):  # As if its wait were over.
            Carried.objects.update(retry_at=None)
        self.follower.owner.post(f"{self.follower.peer}/exchange", 202)
        run_due_jobs(EXCHANGE_JOB)
        assert breaks in {None, bool(self.follower.state["error"])}, self.follower.state
        failed = self.follower.owner.get("jobs?limit=200")["results"]
        assert [job for job in failed if job["kind"] == EXCHANGE_JOB and job["error"]] == []


@pytest.fixture
def reachable(live, names, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    names["127.0.0.1"] = ["127.0.0.1"]
    settings.PUBLIC_URL, settings.ALLOWED_NETWORKS = live, [ip_network("127.0.0.1")]


@pytest.fixture
def pairing(acme, globex, soul, reachable):
    return lambda **terms: Pair(acme, globex, soul, **terms)
