"""Files in a real S3 server."""

from zipfile import ZipFile

import pytest

from memory.media.storage import request_moves
from tests.cast import run_due_jobs
from tests.media.test_keeping import PICTURE, file_of, keep
from tests.operations.databases import SpareDatabase
from tests.portability import stores
from tests.portability.files import export, unzipped

pytestmark = [pytest.mark.stores, pytest.mark.usefixtures("words")]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with stores.seaweed(tmp_path_factory.mktemp("s3")) as client:
        yield client


@pytest.fixture
def objects(s3, acme, settings, monkeypatch):
    """Gives what is in the bucket, once the jobs have run."""
    settings.S3_BUCKET, settings.S3_URL = stores.BUCKET, s3.meta.endpoint_url
    settings.MEDIA_STORE = "s3"
    for name, value in stores.CREDENTIALS.items():
        monkeypatch.setenv(name, value)

    def keys():
        return [each["Key"] for each in s3.list_objects(Bucket=stores.BUCKET).get("Contents", [])]

    def contents():
        run_due_jobs()
        return [s3.get_object(Bucket=stores.BUCKET, Key=key)["Body"].read() for key in keys()]

    yield contents
    for key in keys():
        s3.delete_object(Bucket=stores.BUCKET, Key=key)


@pytest.mark.parametrize("erased", ["word", "person", "soul", "org"])
def test_an_object_goes_with_its_memory(acme, soul, objects, superuser, command, erased):
    agent = acme.service("org:*")
    stored = keep(agent, soul, user_id="ana")

    [held] = objects()
    assert PICTURE[:16] not in held
    assert superuser.execute("SELECT content FROM memory_mediafile").fetchall() == [(None,)]
    assert file_of(agent, stored) == PICTURE
    assert PICTURE in unzipped(export(acme.owner, soul)).values()

    if erased == "word":
        agent.post(f"{soul}/forget", 200, query="quokka", user_id="ana", apply=True)
    elif erased == "person":
        assert command("user", "erase", "ana", "--yes").code == 0
    elif erased == "soul":
        assert command("soul", "delete", "Aria", "--yes").code == 0
    else:
        acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)

    assert objects() == []
    assert superuser.execute("SELECT FROM memory_bucketobject").fetchall() == []


def test_files_follow_the_setting_back(acme, soul, objects, settings):
    stored = keep(acme.owner, soul)
    assert len(objects()) == 1

    settings.MEDIA_STORE = "database"
    request_moves(acme.operator)

    assert (objects(), file_of(acme.owner, stored)) == ([], PICTURE)


def test_a_backup_needs_no_bucket(acme, soul, objects, superuser, settings, command, tmp_path):
    stored = keep(acme.owner, soul)
    objects()
    path = tmp_path / "backup.zip"
    assert command("backup", path).code == 0
    with ZipFile(path) as backup:
        [name] = (name for name in backup.namelist() if name.startswith("media/"))
        assert PICTURE[-40:] not in backup.read(name)

    settings.S3_BUCKET = None
    acme.owner.get(stored["media"]["url"], 503)
    with SpareDatabase.created(superuser, "media") as spare, spare.in_use():
        assert command("restore", path, "--json").json["valid"]

        assert file_of(acme.owner, stored) == PICTURE
