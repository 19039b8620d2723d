import httpx2
import pytest
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import Status, check_server

from tests.scim.providers import Provider


@pytest.mark.clients
def test_scim2_tester_finds_no_fault(live, acme, settings):
    settings.PUBLIC_URL = live
    headers = {"Authorization": f"Bearer {Provider.of(acme).key}"}
    with httpx2.Client(base_url=f"{live}/scim/v2", headers=headers, timeout=90) as http:
        results = check_server(SyncSCIMClient(http), seed=1)

    faults = [r for r in results if r.status in {Status.ERROR, Status.CRITICAL, Status.DEVIATION}]
    assert [f"{r.title}: {r.reason}" for r in faults] == []
    assert sum(r.status == Status.SUCCESS for r in results) > 300
    assert acme.owner.get("journal/verify")["valid"]
