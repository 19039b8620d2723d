import json
import shutil
import stat
from itertools import count
from pathlib import Path
from threading import Event
from uuid import UUID
from zipfile import ZipFile

import psycopg
import pytest
from django.conf import settings as real_settings

from governance.erasure.forgetting import forget_own
from memory.models import Memory
from orgs import erasure_list
from orgs.encryption import lifecycle, store
from orgs.encryption.keyring import OPEN, KeyDestroyed
from orgs.erasure_list import Entry
from orgs.models import Person
from orgs.services.keys import authenticate
from orgs.tenancy import org_transaction
from soulkeep.backups import dumping, manifest, restoring
from soulkeep.lib.crypto import master_key
from soulkeep.lib.progress import watched_by
from soulkeep.runtime.home import Home
from tests.cast import Company, all_rows, at_once, run_due_jobs
from tests.ciphertext import column, opened
from tests.clusters import furnish
from tests.governance.test_erasure import WORD, forget, spread
from tests.marks import PERSONAL, SHARED, rows_holding
from tests.operations.databases import SpareDatabase
from tests.operations.key_stores import lose_keys, own_keys  # noqa: F401
from tests.portability.files import bring, soul_file
from tests.portability.test_returning import TWO_FACTS, forget_one_of_two_facts
from tests.servers import Installation, eventually
from tests.soulkeep.test_doctor import findings

pytestmark = pytest.mark.operations


@pytest.fixture(scope="module")
def shared_spare(superuser):
    """Only the first restore into it has to create the tables."""
    with SpareDatabase.created(superuser) as created:
        yield created


@pytest.fixture
def spare(shared_spare, database):
    yield shared_spare
    with shared_spare.superuser() as connection:
        connection.execute("SET session_replication_role = replica")
        for table in tables_of(all_rows(connection)) - {"django_migrations"}:
            connection.execute(f"DELETE FROM {table}")


@pytest.fixture
def back_up(command, tmp_path):
    return lambda: command("backup", tmp_path, "--json").json["path"]


def tables_of(rows):
    return {row.split()[0] for row in rows}


def rewritten(path, member, change):
    with ZipFile(path) as old, ZipFile(changed := f"{path}.changed", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return changed


def test_every_row_comes_back_and_the_org_goes_on(
    command, back_up, acme, globex, soul, planted, superuser, spare
):
    odd = 'Tab\t, "quote", back\\slash, \\N, \\.\nline two\r\n\N{PILE OF POO}'
    planted.ana.remember(soul, odd, confidence=0.1 + 0.2)
    path, before = back_up(), all_rows(superuser)

    with spare.in_use() as restored:
        result = command("restore", path, "--json").json
        after = all_rows(restored)

        assert [(org["name"], org["faults"]) for org in result["orgs"]] == [
            ("Acme", []),
            ("Globex", []),
        ]
        # Only the journal's new entry differs, and when each migration ran.
        assert tables_of(before - after) == {"django_migrations", "orgs_journal"}
        assert tables_of(after - before) == {
            "django_migrations",
            "orgs_journal",
            "orgs_journalentry",
        }
        for shape in ("indexdef FROM pg_indexes", "conname FROM pg_constraint"):
            assert sorted(restored.execute(f"SELECT {shape}")) == sorted(
                superuser.execute(f"SELECT {shape}")
            )
        assert odd in planted.ana.contents(soul)
        planted.ana.remember(soul, "Came after the restore")
        assert planted.ana.recall(soul, "after the restore")[0] == "Came after the restore"
        assert globex.owner.get(soul, 404)


def test_a_task_that_may_have_run_since_the_backup_is_not_run_again(
    command, back_up, acme, soul, model, spare
):
    task = acme.owner.post(f"{soul}/tasks", 202, goal="Pay the invoice.")
    path = back_up()

    with spare.in_use():
        assert command("restore", path).code == 0
        assert "was restored" in acme.owner.get(f"tasks/{task['id']}")["error"]


def test_a_backup_under_load_is_of_one_moment(command, acme, soul, spare, tmp_path):
    acknowledged, done = [[], [], []], Event()

    def write(number):
        for i in count():
            acme.owner.load(soul, [f"{number} {i} first", f"{number} {i} second"])
            acknowledged[number].append(i)
            if done.is_set():
                return

    def wait_for_another_write(progress):
        so_far = len(acknowledged[0])
        if progress.stage.startswith(("Saving memory", "Saving souls")):
            eventually(lambda: len(acknowledged[0]) > so_far + 1)

    def save():
        try:
            eventually(lambda: all(acknowledged))
            at_start = [len(writes) for writes in acknowledged]
            with watched_by(wait_for_another_write):
                dumping.back_up(tmp_path / "busy", overwrite=False)
            return at_start
        finally:
            done.set()

    at_start, *_ = at_once(save, *(lambda n=n: write(n) for n in range(3)))

    with spare.in_use() as restored:
        assert command("restore", tmp_path / "busy", "--json").json["valid"]
        contents = set(column(restored, Memory, "content").values())
    for number, writes in enumerate(acknowledged):
        own = {text for text in contents if text.startswith(f"{number} ")}
        kept = len(own) // 2
        assert own == {f"{number} {i} {half}" for i in range(kept) for half in ("first", "second")}
        assert at_start[number] <= kept < len(writes)


def test_what_was_erased_after_the_backup_stays_erased(
    command, back_up, acme, globex, soul, superuser, spare
):
    owner, ana = acme.owner, acme.member("ana", "org:hr")
    spread(acme, soul, ana)
    corrected = owner.remember(soul, "Drinks tea")
    owner.post(f"{soul}/memories/{corrected['id']}/supersede", content="Coffee", reason="gecko")
    owner.patch(f"{soul}/core", human="Is tall. Fears the gecko.")
    bilby = acme.member("bilby", role="owner")
    bilby.remember(soul, "Is a bilby")
    hold = owner.post("holds", reason="Case 1", user_id=bilby.user_id)
    agent = acme.service()
    agent.remember(soul, "Is a dunnart", user_id="dunnart")
    owner.post(f"{(doomed := acme.soul('Echidna'))}/memories", content="An echidna")
    document = owner.post(f"{soul}/knowledge", title="Potoroo", text="A potoroo", scope="org:hr")
    skills = [{"id": name, "name": name} for name in ("cuscus", "glider", "surviving")]
    brought = bring(owner, soul_file({"content": "Hello"}, document={"skills": skills}))
    items = f"attachments/{brought['attachment_id']}/items"
    owner.post(f"{soul}/archives", 202)
    globex.owner.remember(globex.soul(), "A wallaby")
    run_due_jobs()
    words = [WORD, "gecko", "bilby", "dunnart", "echidna", "potoroo", "cuscus", "glider", "wallaby"]
    assert all(rows_holding(superuser, [word]) for word in words)
    path = back_up()

    forget(ana, soul, query=WORD, apply=True)
    forget(owner, soul, query="gecko", apply=True)
    owner.delete(f"holds/{hold['id']}")
    owner.delete(f"people/{bilby.user_id}", 202)
    run_due_jobs()
    owner.delete("people/dunnart", 202)  # Acknowledged, but its job never runs.
    owner.delete(doomed)
    owner.delete(f"{soul}/knowledge/{document['id']}")
    forget(owner, f"souls/{brought['id']}", query="cuscus", apply=True)
    [glider] = [i for i in owner.get(f"{items}?kind=skill")["results"] if "glider" in str(i)]
    owner.delete(f"{items}/{glider['id']}")
    [archive] = owner.get("archives")["results"]
    assert command("archive", "revoke", archive["id"], "--org", "acme", "--yes").code == 0
    globex.owner.post("org/destroy", 200, name="Globex", confirm=True, i_mean_it=True)
    listed = {path: path.read_text() for path in erasure_list.folder().iterdir()}
    assert not [word for word in words if word in str(listed.values()).lower()]

    with spare.in_use() as restored:
        result = command("restore", path, "--json").json

        assert [org["name"] for org in result["orgs"]] == ["Acme"]
        assert [row for row in all_rows(restored) for word in words if word in row.lower()] == []
        assert ana.get(soul)["core_memory"] == {
            "persona": "I am Aria. [erased] I help.",
            "human": "Likes tea. [erased]",
        }
        assert "Coffee" in owner.contents(soul)
        assert rows_holding(restored, ["surviving"])
        assert "revoked" in owner.get(f"archives/{archive['id']}/file", 409)["detail"]
        assert bilby.get(soul, 401)
    # The list gains only the erasure that had never finished: a memory, a key and a person.
    assert {path: path.read_text() for path in listed} == listed
    added = [entry.read() for entry in erasure_list.entries() if entry.path not in listed]
    told = [(len(e.memories), len(e.keys), bool(e.erased_person)) for e in added]
    assert told == [(1, 0, False), (0, 1, False), (0, 0, True)]


def openable(path):
    """By id, each memory's text in a backup, or None: as whoever had all of today's keys would."""
    OPEN.clear()
    field, found = Memory._meta.get_field("content"), {}
    with manifest.opened(path) as (backup, described):
        [table] = (each for each in described.tables if each.name == "memory_memory")
        for line in backup.read(table.member).decode().splitlines():
            row = dict(zip(table.columns, line.split("\t"), strict=True))
            ids = UUID(row["org_id"]), UUID(row["public_id"])
            try:
                found[ids] = opened(field, *ids, bytes.fromhex(row["content"][3:])).decode()
            except KeyDestroyed:
                found[ids] = None
    return found


@pytest.mark.parametrize("is_new_host", [False, True])
def test_an_older_backup_opens_for_all_but_the_erased_even_without_the_erasure_list(
    command, back_up, acme, globex, soul, planted, superuser, spare, tmp_path, is_new_host
):
    owner, agent, doomed = acme.owner, acme.service("org:*"), acme.soul("Doomed")
    for hold in owner.get("holds")["results"]:
        owner.delete(f"holds/{hold['id']}")
    agent.observe(soul, "I keep a gecko. I work at Gecko Ltd.", "A gecko!", user_id="bo")
    agent.remember(soul, "Has a cuscus.", company="gone-co")
    owner.remember(doomed, "An echidna")
    globex.owner.remember(globex.soul(), "A wallaby")
    run_due_jobs()
    path, words = back_up(), ["gecko", "cuscus", "echidna", "wallaby"]
    before = openable(path)
    erased = {i for i, text in before.items() if any(word in text.lower() for word in words)}
    assert len(words) < len(erased) < len(before) - 5

    for subject in ("people/bo", "companies/gone-co"):
        owner.delete(subject, 202)
    owner.delete(doomed)
    globex.owner.post("org/destroy", 200, name="Globex", confirm=True, i_mean_it=True)
    run_due_jobs()
    shutil.rmtree(erasure_list.folder())

    assert openable(path) == before | dict.fromkeys(erased)
    if is_new_host:  # The key backup from before the erasures is there too.
        assert command("backup-keys", tmp_path / "soulkeep-keys").code == 0
        lose_keys()
    with spare.in_use() as restored:
        result = command("restore", path, "--without-erasure-list", "--json").json

        assert (result["valid"], result["erasures"]) == (True, 4)
        assert openable(path) == before | dict.fromkeys(erased)
        kept = {i[1]: text for i, text in before.items() if i not in erased}
        assert column(restored, Memory, "content") == kept
        # This opens every row, so none is left under a key that is gone.
        assert rows_holding(restored, [*words, "gone-co", "Doomed", "Globex"]) == set()
        assert rows_holding(restored, [PERSONAL])


def test_a_backup_from_before_a_rotation_opens_with_the_keys_from_after(
    command, back_up, acme, soul, superuser, spare, tmp_path
):
    def state():
        [status] = command("encryption", "status", "--json").json
        return status["state"], findings(command("doctor", "--json"))["encryption"]["status"]

    def headers():
        query = "SELECT substring(content FOR 21) FROM memory_memory"
        return {header for (header,) in superuser.execute(query)}

    acme.owner.remember(soul, "Before")
    earlier, old = back_up(), headers()
    stale = shutil.copytree(tmp_path / "soulkeep-keys", tmp_path / "stale")

    assert command("encryption", "rotate", "--json").json["rotated"] > 2

    acme.owner.remember(soul, "During")
    assert (state(), len(headers())) == (("encrypting", "warning"), 2)
    assert "has not finished in Acme" in command("backup", later := tmp_path / "later").err
    run_due_jobs()
    assert (state(), len(headers()), headers() & old) == (("encrypted", "ok"), 1, set())
    lose_keys()
    with spare.in_use():
        assert "opened: all of Acme" in command("restore", later, "--keys", stale).sentence
        assert command("restore", earlier, "--json").json["valid"]
        assert acme.owner.contents(soul) == {"Before"}


def test_a_sentence_that_was_redacted_after_the_backup_stays_redacted(
    command, back_up, acme, soul, spare
):
    ana = acme.member("ana", role="admin")
    ana.observe(soul, "Tom Becker had surgery. I am in Oslo. Eva Lind is away.", "Noted.")
    ana.remember(soul, "Tom Becker is ill.")
    ana.patch(f"{soul}/core", human="Works with Tom Becker. Likes tea.")
    path = back_up()
    for name in ("Tom Becker", "Eva Lind"):
        acme.owner.post("mentions/redact", 200, names=[name])

    with spare.in_use() as restored:
        assert command("restore", path, "--json").json["valid"]

        assert rows_holding(restored, ["Becker", "becker", "surger", "Lind"]) == set()
        assert "User: [redacted] I am in Oslo. [redacted]\nAgent: Noted." in ana.contents(soul)


def test_a_second_fact_from_a_redacted_sentence_survives(command, back_up, acme, soul, spare):
    agent = acme.service()
    agent.observe(soul, TWO_FACTS, user_id="bo")
    path = back_up()
    left = forget_one_of_two_facts(agent, soul)

    with spare.in_use() as restored:
        assert command("restore", path, "--json").json["valid"]

        assert agent.facts(soul, "user_id=bo") == left
        assert rows_holding(restored, ["Norvik"]) == set()


def test_forgetting_everything_of_ones_own_is_replayed_on_any_restored_database(
    command, back_up, acme, soul, planted, superuser, spare
):
    acme.owner.delete(f"holds/{planted.targets['hold_id'][0]}")
    path = back_up()
    with spare.in_use():  # As PostgreSQL's own tools would leave it.
        assert command("restore", path).code == 0
    forget_own(authenticate(planted.ana.key), None)
    left = tables_of(rows_holding(superuser, [PERSONAL]))

    with spare.in_use() as restored:
        assert len(tables_of(rows_holding(restored, [PERSONAL]))) > len(left) + 5
        assert command("replay-erasures", "--json").json["erasures"] == 1
        assert tables_of(rows_holding(restored, [PERSONAL])) == left
        assert rows_holding(restored, [SHARED])
        assert command("replay-erasures", "--json").json["erasures"] == 0


@pytest.mark.parametrize("has_finished", [True, False])
def test_a_company_that_was_erased_after_the_backup_stays_erased(
    command, back_up, acme, soul, spare, has_finished
):
    agent = acme.service("org:*")
    agent.remember(soul, "Likes tea.", user_id="kim", company="kowari")
    agent.remember(soul, "Has a bilby.", company="kowari")
    hold = acme.owner.post("holds", reason="Case 7", company="kowari") if has_finished else None
    path = back_up()
    if hold:
        acme.owner.delete(f"holds/{hold['id']}")
    acme.owner.delete("companies/kowari", 202)
    if has_finished:
        run_due_jobs()

    with spare.in_use() as restored:
        assert command("restore", path).code == 0

        assert rows_holding(restored, ["kowari", "bilby"]) == set()
        assert agent.contents(soul, "user_id=kim") == {"Likes tea."}
        assert acme.owner.get("journal/verify")["valid"]
        assert acme.owner.get(f"{soul}/verify")["valid"]


def test_an_import_that_waited_at_the_backup_does_not_bring_an_erased_person_back(
    command, back_up, acme, soul, spare
):
    file = json.dumps({"content": WORD, "user_id": "customer-1"}).encode()
    later = {"Prefer": "respond-async"}
    acme.owner.upload(f"{soul}/memories/import", "a.jsonl", file, 202, headers=later)
    path = back_up()
    run_due_jobs()
    acme.owner.delete("people/customer-1", 202)
    run_due_jobs()

    with spare.in_use() as restored:
        assert command("restore", path).code == 0
        run_due_jobs()

        assert rows_holding(restored, [WORD]) == set()


def test_an_org_that_was_destroyed_and_imported_again_is_not_destroyed_by_a_restore(
    command, back_up, acme, spare
):
    gone = acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)
    archive = real_settings.ARCHIVE_DIR / str(acme.org.id) / gone["archive"]
    assert command("org", "import", archive).code == 0
    path = back_up()

    with spare.in_use():
        assert [org["name"] for org in command("restore", path, "--json").json["orgs"]] == ["Acme"]


def test_an_erasure_that_a_crash_left_in_doubt_is_the_operators_to_decide(
    command, back_up, acme, soul, spare, monkeypatch
):
    acme.owner.remember(soul, WORD)
    path = back_up()
    monkeypatch.setattr(Entry, "confirm", lambda _: None)
    forget(acme.owner, soul, query=WORD, apply=True)

    with spare.in_use() as restored:
        assert "--unconfirmed erase" in command("restore", path).sentence
        assert command("restore", path, "--unconfirmed", "keep").code == 0
        assert rows_holding(restored, [WORD])
        assert command("replay-erasures", "--unconfirmed", "erase").code == 0
        assert not rows_holding(restored, [WORD])


def test_a_restore_that_is_cut_short_is_not_served_and_can_be_run_again(
    command, back_up, acme, soul, spare, monkeypatch
):
    acme.owner.remember(soul, WORD)
    path = back_up()
    forget(acme.owner, soul, query=WORD, apply=True)

    def interrupt(unconfirmed):
        raise KeyboardInterrupt

    with spare.in_use() as restored:
        with monkeypatch.context() as patch:
            patch.setattr(restoring, "replay", interrupt)
            assert command("restore", path).code == 130
        assert "restore has not finished" in command("soul", "list").sentence
        web = Installation(erasure_list.folder().parent, **spare.environment).run("web")
        assert "restore has not finished" in web.sentence
        assert "A restore was cut short" in command("backup", f"{path}.again").sentence

        assert "Acme verifies" in command("restore", path).out
        assert not rows_holding(restored, [WORD])
        assert "Aria" in command("soul", "list").out


def test_a_refused_restore_changes_nothing(
    command, back_up, acme, soul, spare, settings, superuser, tmp_path
):
    acme.owner.remember(soul, "Likes tea")
    path = back_up()
    (cut := tmp_path / "cut").write_bytes(Path(path).read_bytes()[:-200])
    with ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("manifest.json", "{}")

    def from_a_later_release(text):
        told = json.loads(text)
        return json.dumps(told | {"migrations": [*told["migrations"], ["orgs", "9999"]]})

    with spare.in_use() as target:
        assert command("migrate").code == 0
        initech = Company("Initech")
        before = all_rows(target)

        def refusal(*arguments):
            outcome = command("restore", *arguments)
            assert (outcome.code, all_rows(target)) == (1, before)
            return outcome.err.splitlines()[-1]

        assert "already holds Initech" in refusal(path)
        assert "No such file" in refusal(tmp_path / "absent", "--replace")
        assert "damaged" in refusal(cut, "--replace")
        assert "not a backup" in refusal(tmp_path / "other.zip", "--replace")
        assert "later release" in refusal(
            rewritten(path, "manifest.json", from_a_later_release), "--replace"
        )
        emptied = rewritten(path, "tables/souls_soul.copy", lambda _: b"")
        assert "has been changed" in refusal(emptied, "--replace")
        with psycopg.connect(spare.environment["DATABASE_URL"]):
            assert "stop the web servers" in refusal(path, "--replace")
        superuser.execute(f"ALTER ROLE {spare.owner} NOBYPASSRLS")
        assert "has been changed" in refusal(emptied, "--replace")
        target.execute("ALTER TABLE orgs_org OWNER TO soulkeep_admin")
        assert "owns the tables" in refusal(path, "--replace")
        target.execute(f"ALTER TABLE orgs_org OWNER TO {spare.owner}")
        superuser.execute(f"ALTER ROLE {spare.owner} BYPASSRLS")
        settings.MASTER_KEY = "another key" * 4
        master_key.cache_clear()
        try:
            assert "needs the master key" in refusal(path, "--replace")
        finally:
            settings.MASTER_KEY = None
            master_key.cache_clear()
        (erasure_list.folder() / f"20260101T000000000000Z-{acme.org.id}.json").write_text("{")
        assert "is damaged" in refusal(path, "--replace")
        settings.ERASURE_LIST_DIR = tmp_path / "another"
        erasure_list.identify()
        assert "--without-erasure-list" in refusal(path, "--replace")
        assert initech.owner.get("journal/verify")["valid"]

        [(stored,)] = superuser.execute("SELECT content FROM memory_memory")
        forgery = stored.hex().encode(), b"Likes gin".hex().encode()
        forged = rewritten(path, "tables/memory_memory.copy", lambda t: t.replace(*forgery))
        outcome = command("restore", forged, "--replace", "--without-erasure-list")

        assert (outcome.code, "Acme DOES NOT VERIFY" in outcome.out) == (1, True)
        assert initech.owner.get("org", 401)


def test_a_restore_says_what_it_lacks_keys_for_before_it_changes_anything(
    command, back_up, acme, globex, soul, spare, tmp_path
):
    agent = acme.service()

    def say(name):
        agent.remember(soul, f"Is {name}", user_id=name)
        with org_transaction(acme.org.id):
            return Person.objects.get(user_id=name).id

    say("ana")
    stale = command("backup-keys", tmp_path / "stale", "--json").json["path"]
    bo, path = say("bo"), back_up()
    latest = (tmp_path / "soulkeep-keys").rename(tmp_path / "latest")
    lose_keys()

    with spare.in_use() as target:
        assert command("migrate").code == 0
        before = all_rows(target)
        assert "opened: all of Acme; all of Globex." in command("restore", path).sentence
        refusal = command("restore", path, "--keys", stale).sentence
        assert f"opened: in Acme, people: 1 ({bo}), spaces: 1 (" in refusal
        assert (all_rows(target), store.orgs()) == (before, [])
        lifecycle.create(acme.org.id)
        assert "other keys for Acme" in command("restore", path, "--keys", latest).sentence

        lose_keys()
        assert command("restore", path, "--keys", latest, "--json").json["valid"]
        assert agent.contents(soul, "user_id=bo") == {"Is bo"}

        lose_keys()
        giving_up = ["--keys", stale, "--replace", "--erase-unreadable", "--json"]
        assert command("restore", path, *giving_up).json["valid"]
        assert agent.contents(soul, "user_id=ana") == {"Is ana"}
        assert not target.execute("SELECT FROM orgs_person WHERE id = %s", [bo]).rowcount


def test_a_backup_overwrites_nothing_unasked_and_leaves_no_half_file(command, acme, tmp_path):
    (path := tmp_path / "backups" / "nightly").parent.mkdir()
    path.write_text("Yesterday's")

    def interrupt(progress):
        if "orgs_org" in progress.stage:
            raise KeyboardInterrupt

    assert "--force" in command("backup", path).sentence
    with pytest.raises(KeyboardInterrupt), watched_by(interrupt):
        dumping.back_up(path, overwrite=True)
    assert {file: file.read_text() for file in path.parent.iterdir()} == {path: "Yesterday's"}

    assert "master key is NOT in this backup" in command("backup", path, "--force").err
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with ZipFile(path) as backup:
        key = real_settings.MASTER_KEY_FILE.read_bytes().strip()
        assert not [name for name in backup.namelist() if key in backup.read(name)]


def test_a_running_home_is_backed_up_and_restored_on_another(runtime, tmp_path):
    old, new = (Installation(tmp_path / name) for name in ("old", "new"))
    for installation in (old, new):
        installation.home.parent.mkdir()
        furnish(Home(installation.home))
    with old.up() as server:
        key, recalled = server.demo_key, server.demo_recall()["memories"]
        path = old.run("backup", tmp_path, "--json").json["path"]
        assert "stop it first" in old.run("restore", path, "--replace").sentence

    assert "needs the master key" in new.run("restore", path).sentence
    assert not (new.home / "secrets" / "master.key").exists()
    new.environment["SOULKEEP_MASTER_KEY"] = (old.home / "secrets/master.key").read_text().strip()
    new.environment["SOULKEEP_ERASURE_LIST_DIR"] = str(old.home / "erasures")
    new.environment["SOULKEEP_KEY_DIR"] = str(new.home / "keys")
    [org] = new.run("restore", path, "--json").json["orgs"]

    assert org["memories"] >= len(recalled) > 0
    with new.up() as server, server.client(key) as client:
        assert client.get("/journal/verify").json()["valid"]


@pytest.mark.parametrize("how", ["words", "own", "person"])
def test_what_was_erased_after_a_merge_stays_erased_from_both_people(
    command, back_up, acme, soul, spare, how
):
    ana, agent = acme.member("ana", role="admin"), acme.service("org:*", members=True)
    for user_id in (ana.user_id, "slack:U1"):
        agent.observe(soul, f"I keep a quokka as {user_id}.", user_id=user_id)
        edit = agent.patch(f"{soul}/core", 202, user_id=user_id, human="Has a quokka.")
        acme.owner.post(f"mutations/{edit['proposals'][0]['id']}/approve", 200)
    agent.remember(soul, "Has a numbat", user_id="slack:U2")
    run_due_jobs()
    path = back_up()
    acme.owner.post("merges", 200, user_id="slack:U1", into=ana.user_id, apply=True)
    if how == "words":
        forget(ana, soul, query="quokka", apply=True)
    elif how == "own":
        forget_own(authenticate(ana.key), None)
    else:
        acme.owner.delete(f"people/{ana.user_id}", 202)
        run_due_jobs()

    with spare.in_use() as restored:
        assert command("restore", path, "--json").json["valid"]

        assert rows_holding(restored, ["quokka"]) == set()
        assert rows_holding(restored, ["numbat"])
        personal = restored.execute("SELECT count(*) FROM memory_space WHERE owner_id IS NOT NULL")
        assert personal.fetchone() == (3 if how == "words" else 1,)
