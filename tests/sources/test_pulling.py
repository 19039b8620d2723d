from datetime import timedelta

import pytest
from django.utils import timezone
from soulkeep_client import Soulkeep

from governance.sources import s3
from governance.sources.services import start_due_syncs
from tests.cast import all_rows, run_due_jobs
from tests.console.visitor import Visitor
from tests.portability import stores
from tests.sources.conftest import counts, documents


def synced(owner, soul, name="help", **options):
    job = owner.post(f"{soul}/sources/{name}/sync", 202, **options)["job_id"]
    run_due_jobs()
    source = owner.get(f"{soul}/sources/{name}")
    assert (owner.get(f"jobs/{job}")["error"] or None) == source["error"]
    assert not source["is_syncing"]
    return source


@pytest.mark.journey
def test_a_site_is_followed_by_its_sitemaps(acme, soul, site, other_site, time_machine):
    owner, away = acme.owner, f"{other_site.url}/a"
    rules = f"User-agent: *\nDisallow: /private\nSitemap: {site.url}/index.xml"
    site.pages = {"/robots.txt": rules.encode(), "/away": (302, {"Location": away})}
    site.pages["/sly"] = (301, {"Location": "/private"})
    site.sitemap("/index.xml", "/one.xml.gz", "/two.xml", kind=("sitemapindex", "sitemap"))
    site.sitemap("/one.xml.gz", "/a", "/b", "/private", away)
    site.sitemap("/two.xml", "/c", "/away", "/sly")
    for path in ("/a", "/b", "/c", "/private"):
        site.page(path, f"The words of {path}.")
    owner.post(f"{soul}/sources", name="help", kind="website", address=site.url)
    run_due_jobs()

    first = owner.get(f"{soul}/sources/help")
    assert counts(first) == {"added": 3, "skipped": 2, "failed": 2}
    assert [failure["error"] for failure in first["failures"]] == [
        *("Leads to another site.", "The site's robots.txt forbids it.")
    ]
    assert (other_site.answered, "/private" in dict(site.answered)) == ([], False)
    assert documents(owner, soul)[f"{site.url}/a"]["url"] == f"{site.url}/a"

    site.sitemap("/two.xml", "/d")
    site.pages |= {"/b": 500, "/d": site.pages["/c"]}
    for hours, is_fetched in [(23, False), (2, True)]:
        site.answered.clear()
        time_machine.move_to(timezone.now() + timedelta(hours=hours))
        start_due_syncs(acme.operator)
        run_due_jobs()
        assert (("/a", 304) in site.answered) == is_fetched
    second = counts(owner.get(f"{soul}/sources/help"))
    assert second == {"unchanged": 1, "renamed": 1, "failed": 1, "skipped": 2}
    assert documents(owner, soul).keys() == {site.url + path for path in ("/a", "/b", "/d")}


@pytest.mark.journey
def test_a_listing_that_fails_removes_nothing(acme, soul, site, settings):
    owner, new = acme.owner, {"name": "help", "kind": "website", "address": site.url}
    site.page("/a", "Words.")
    site.sitemap("/sitemap.xml", "/a")
    owner.post(f"{soul}/sources", **new)
    assert synced(owner, soul)["documents"] == 1
    good = dict(site.pages)
    for path, answer, cause in [
        ("/sitemap.xml", 503, "answered 503"),
        ("/sitemap.xml", good["/sitemap.xml"][:-5], "cut short"),
        ("/sitemap.xml", b"<html>Sign in</html>", "not a sitemap"),
        ("/robots.txt", 500, "robots.txt"),
        ("/a", 429, "fewer requests"),
        ("/sitemap.xml", b"<urlset/>", "Nothing was listed"),
    ]:
        site.pages = good | {path: answer}
        source = synced(owner, soul)
        assert (cause in source["error"], source["documents"]) == (True, 1)

    allowed, settings.ALLOWED_NETWORKS = settings.ALLOWED_NETWORKS, []
    site.answered.clear()
    assert "private address" in synced(owner, soul)["error"]
    assert "private address" in owner.post(f"{soul}/sources", 400, **new)["detail"]
    assert site.answered == []
    settings.ALLOWED_NETWORKS = allowed
    assert synced(owner, soul, allow_empty=True)["documents"] == 0


@pytest.mark.journey
def test_the_console_connects_changes_and_removes(acme, soul, site):
    site.page("/a", "Words.")
    site.sitemap("/sitemap.xml", "/a")
    admin = Visitor(acme.owner, acme)
    form = admin.open("sources/new-website/", "Connect")
    assert "http or https" in form.send(400, name="help", address="help.example")
    assert "Syncing" in admin.form("Connect").send(address=site.url)
    run_due_jobs()
    assert "1\xa0added" in admin.get("knowledge/")
    page = f"sources/{soul.removeprefix('souls/')}/{acme.owner.get(f'{soul}/sources/help')['id']}/"

    admin.open(page, "Save").send(scope="org:hr")
    admin.form("Sync now").send()
    run_due_jobs()
    assert [d["scope"] for d in documents(acme.owner, soul).values()] == ["org:hr"]
    admin.open(f"{page}remove/", "Remove").send(400)
    admin.form("Remove").send(documents="delete")
    assert documents(acme.owner, soul) == {}


@pytest.mark.journey
def test_the_client_connects_syncs_and_removes(acme, soul, site, live):
    site.page("/a", "Words.")
    site.pages["/sitemap.txt"] = f"{site.url}/a\r\n".encode("utf-16")
    with Soulkeep(live, acme.owner.key) as client:
        aria = client.soul("Aria")
        aria.connect_source("help", "website", address=f"{site.url}/sitemap.txt")
        job_id = aria.sync_source("help")
        run_due_jobs()

        assert acme.owner.get(f"jobs/{job_id}")["status"] == "done"
        assert [source.documents for source in aria.sources()] == [1]
        aria.remove_source("help", documents="keep")
        assert (aria.sources(), len(documents(acme.owner, soul))) == ([], 1)


@pytest.mark.stores
def test_a_prefix_is_read_with_its_own_key(acme, soul, tmp_path, loopback, monkeypatch, superuser):
    owner = acme.owner
    monkeypatch.setattr(s3, "KEYS_ON_A_PAGE", 2)
    for name, value in stores.CREDENTIALS.items():
        monkeypatch.setenv(name, value)
    names = {"a.md", "b c+d%.md", "sub/é.txt"}
    with stores.seaweed(tmp_path) as client:

        def put(key, text):
            client.put_object(Bucket=stores.BUCKET, Key=key, Body=text.encode())

        for key in [*(f"hr/{name}" for name in names), "hr/x.zip", "hr-private/pay.md"]:
            put(key, f"The words of {key}.")
        where = {"address": f"s3://{stores.BUCKET}/hr", "endpoint": client.meta.endpoint_url}
        owner.post(f"{soul}/sources", name="help", kind="s3", **where)
        assert "403" in synced(owner, soul)["error"]  # The operator's key would have been let in.

        key = {"access_key_id": "test", "secret_access_key": "test secret"}
        assert "secret" not in str(owner.patch(f"{soul}/sources/help", **key))
        assert counts(synced(owner, soul)) == {"added": 3, "skipped": 1}
        assert documents(owner, soul).keys() == names
        put("hr/a.md", "Other words.")
        client.delete_object(Bucket=stores.BUCKET, Key="hr/sub/é.txt")
        changes = {"updated": 1, "removed": 1, "unchanged": 1, "skipped": 1}
        assert counts(synced(owner, soul)) == changes

    source = synced(owner, soul)
    assert ("No answer" in source["error"], source["documents"]) == (True, 2)
    assert not [row for row in all_rows(superuser) if b"test secret".hex() in row]
