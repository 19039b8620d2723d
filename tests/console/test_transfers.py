from django.core.files.uploadedfile import SimpleUploadedFile

from orgs.models import Org
from tests.cast import run_due_jobs
from tests.console.visitor import Visitor
from tests.portability.files import entries, parsed
from tests.portability.test_importing import WORD, lived_in


def upload(content, name="a.soul"):
    return SimpleUploadedFile(name, content)


def test_an_admin_imports_reviews_exports_archives_and_deletes_a_soul(acme):
    admin = Visitor(acme.owner, acme)
    assert "nothing was stored" in admin.post(
        "souls/import/", file=upload(lived_in()), dry_run="on"
    )
    assert "3 semantic" in admin.post("souls/import/", file=upload(lived_in()))
    assert "as a copy" in admin.post("souls/import/", 409, file=upload(lived_in()))
    soul, [attachment] = (
        acme.owner.get("souls/Mote")["id"],
        acme.owner.get("attachments")["results"],
    )

    assert WORD in admin.get(f"attachments/{attachment['id']}/", kind="skill")
    assert WORD in admin.get(f"souls/{soul}/graph/")
    for page in ("", "prompt/", "health/", "chain/", "versions/", "reports/"):
        assert "Mote" in admin.get(f"souls/{soul}/{page}")
    assert "is released" in admin.post(f"attachments/{attachment['id']}/release/")
    for form, count in [({}, 1), ({"whole": "on"}, 3)]:
        file = admin.client.post(
            f"/console/souls/{soul}/export/", {"org": acme.org.id, "format": "soul", **form}
        )
        assert len(entries(parsed(file.getvalue()))) == count
    admin.post("archives/", soul=soul, tiers="folder")
    run_due_jobs()
    admin.post(f"souls/{soul}/delete/", 400, name="Moat")
    assert "Mote is deleted" in admin.post(f"souls/{soul}/delete/", name="Mote")
    [archive] = acme.owner.get("archives")["results"]
    assert "Open Mote" in admin.post(f"archives/{archive['id']}/restore/")


def test_a_large_one_is_a_job_with_a_page(acme, soul, monkeypatch):
    monkeypatch.setattr("soulkeep.console.pages.transfers.DIRECT_BYTES", 0)
    monkeypatch.setattr("soulkeep.console.pages.transfers.DIRECT_MEMORIES", 0)
    ana = Visitor(member := acme.member("ana"), acme)

    def finished(kind):
        run_due_jobs()
        return next(
            f"jobs/{job['id']}/" for job in member.get("jobs")["results"] if job["kind"] == kind
        )

    assert "Queued" in ana.post("memories/import/", file=upload(b"content\nTea", "a.csv"))
    assert "1 semantic" in ana.get(finished("import_memories"))
    ana.post(f"{soul}/export/", format="soul")
    assert "Download" in ana.get(page := finished("export_soul"))
    assert (
        entries(parsed(ana.client.get(f"/console/{page}file/").getvalue()))[0]["content"] == "Tea"
    )


def test_an_owner_destroys_the_org(acme):
    owner = Visitor(acme.owner, acme)
    owner.post("settings/destroy/", 400, name="Acme", confirm="on")

    assert "org-destroyed-" in owner.post(
        "settings/destroy/", name="Acme", confirm="on", i_mean_it="on"
    )
    assert not Org.objects.exists()
