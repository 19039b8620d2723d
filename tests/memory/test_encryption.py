"""Encryption at rest: what a stolen database shows, the job that encrypts, and erasure's keys."""

import json
import re
from datetime import datetime
from hashlib import sha256
from itertools import product
from uuid import UUID, uuid4
from zipfile import ZipFile

import numpy as np
import pytest
from django.apps import apps
from django.core.exceptions import FieldError
from django.db import ProgrammingError
from django.db.models import Count

from memory.fingerprints import unkeyed_fingerprint_of
from memory.learning.models import Mention
from memory.masking import Mask, unmasked
from memory.models import Embedding, Memory, Space
from memory.recall.index import INDEXES
from memory.services import encrypting
from orgs.encryption import keyring, lifecycle
from orgs.encryption.fields import KeyedDigest, derived_fields, encrypted_fields
from orgs.encryption.keyring import KeyDestroyed
from orgs.tenancy import org_transaction
from soulkeep.runtime import installation
from tests.cast import all_rows, run_due_jobs
from tests.ciphertext import decrypt_table, opened
from tests.console.visitor import Visitor
from tests.marks import COMPANYS, OFFERED, PERSONAL, plant
from tests.portability.files import bring, soul_file

TABLES = [model for model in apps.get_models() if encrypted_fields(model)]


def test_every_encrypted_table_can_name_its_key():
    parents = [(m, m._meta.get_field(name)) for m in apps.get_models() for name in _parents(m)]

    assert len(parents) > 40
    for model, field in parents:
        # A row that outlived its parent would be left under a destroyed key.
        assert field.when_deleted != "clear", (model, field)
        assert field.related_model.has_own_key or field.related_model.key_parents, (model, field)
    assert {m.__name__ for m in TABLES if not (m.has_own_key or m.key_parents)} == {"Job"}


def _parents(model):
    return getattr(model, "key_parents", ())


def test_sql_cannot_be_asked_to_read_an_encrypted_column(acme):
    with pytest.raises(FieldError, match="icontains"):
        Memory.objects.filter(content__icontains="tea")
    with pytest.raises(FieldError, match="cannot compare"), org_transaction(acme.org.id):
        Memory.objects.filter(content="tea").exists()
    with pytest.raises(ProgrammingError, match="is encrypted"), org_transaction(acme.org.id):
        list(Memory.objects.order_by("content").values("id"))
    texts = Memory.objects.values("content")
    for compared in (texts.distinct(), texts.annotate(Count("id")), texts.order_by("content")):
        with pytest.raises(FieldError, match="group or sort"), org_transaction(acme.org.id):
            list(compared)


@pytest.mark.parametrize("dimensions", [1, 2, 7, 384])
def test_a_mask_keeps_distances_and_differs_for_each_space(dimensions):
    vectors = np.random.default_rng(0).normal(size=(20, dimensions)).astype(np.float32)
    mask, other = (Mask(keyring.Key.of(uuid4(), {1: n * 32}), dimensions) for n in (b"a", b"b"))

    masked = mask.on(vectors)

    assert np.allclose(masked @ masked.T, vectors @ vectors.T, atol=1e-3)
    assert np.allclose(mask.off(masked), vectors, atol=1e-5)
    if dimensions == 384:
        for unrelated in (vectors, other.on(vectors)):
            assert np.abs((masked * unrelated).sum(axis=1)).max() < 0.2 * dimensions


def test_stored_vectors_must_stay_readable_so_the_mask_never_changes():
    mask = Mask(keyring.Key.of(uuid4(), {1: bytes(32)}), 4)

    assert mask.on(np.array([1, 2, 3, 4], np.float32)).tolist() == pytest.approx(
        [-4.962, 1.136, 0.116, 2.018], abs=1e-3
    )


def test_two_people_who_say_the_same_share_no_stored_value(acme, soul, superuser):
    agent = acme.service("org:*")
    for user_id in ("ana", "bo"):
        agent.remember(soul, "Prefers tea.", user_id=user_id)
    run_due_jobs()

    ana, bo = superuser.execute("SELECT content, terms, fingerprint FROM memory_memory")
    [(cosine,)] = superuser.execute(
        "SELECT -(a.vector <#> b.vector) FROM memory_embedding a, memory_embedding b "
        "WHERE a.memory_id < b.memory_id"
    )

    assert set(ana).isdisjoint(bo)
    assert abs(cosine) < 0.35


def _say(agent, soul, **whose):
    return agent.remember(soul, "Prefers tea.", **whose)["id"]


@pytest.mark.parametrize(
    ("erase", "left"),
    [
        (lambda acme, soul: acme.owner.delete("people/ana", 202), {"bo", "firm", "team", "other"}),
        (
            lambda acme, soul: acme.owner.delete("companies/firm", 202),
            {"ana", "about ana", "bo", "team", "other"},
        ),
        (lambda acme, soul: acme.owner.delete(soul), {"other"}),
    ],
)
def test_an_erasure_ends_old_copies_of_its_own_and_no_others(acme, soul, superuser, erase, left):
    agent = acme.service("org:*")
    ids = {
        "ana": _say(agent, soul, user_id="ana"),
        "about ana": _say(agent, soul, user_id="ana", scope="org:sales"),
        "bo": _say(agent, soul, user_id="bo"),
        "firm": _say(agent, soul, company="firm"),
        "team": _say(agent, soul, scope="org:sales"),
        "other": _say(agent, acme.soul("Other"), user_id="bo"),
    }
    stolen = dict(superuser.execute("SELECT public_id::text, content FROM memory_memory"))

    erase(acme, soul)
    run_due_jobs()

    def opens(memory_id):
        field = Memory._meta.get_field("content")
        try:
            return opened(field, acme.org.id, UUID(memory_id), stolen[memory_id]) == b"Prefers tea."
        except KeyDestroyed:
            return False

    assert {name for name, memory_id in ids.items() if opens(memory_id)} == left


def test_the_signed_receipt_says_from_when_copies_are_unreadable(acme, soul):
    _say(acme.service("org:*"), soul, user_id="ana")
    job_id = acme.owner.delete("people/ana", 202)["job_id"]
    run_due_jobs()

    signed = json.loads(acme.owner.get(f"jobs/{job_id}")["result"]["receipt"]["payload_json"])

    assert signed["keys_destroyed"] is True
    assert datetime.fromisoformat(signed["copies_unreadable_from"]) > acme.org.created_at
    page = Visitor(acme.owner, acme).get(f"jobs/{job_id}/")
    assert f"from {signed['copies_unreadable_from']}, no backup" in page


@pytest.mark.journey
def test_a_merged_persons_old_key_goes_with_them(acme, soul, superuser):
    agent = acme.service("org:*")
    for user_id in ("ana", "ana-in-chat"):
        agent.observe(soul, f"I live in Oslo, says {user_id}.", user_id=user_id)
    run_due_jobs()
    stolen = [content for (content,) in superuser.execute("SELECT content FROM memory_memory")]
    acme.owner.post("merges", 200, user_id="ana-in-chat", into="ana", apply=True)
    assert any("ana-in-chat" in text for text in agent.recall(soul, "home town", user_id="ana"))

    acme.owner.delete("people/ana", 202)
    run_due_jobs()

    for content in stolen:
        with pytest.raises(KeyDestroyed):
            keyring.decrypt(acme.org.id, content, b"")


def as_before_encryption(acme, superuser):
    """As the migrations leave a release's database."""
    with org_transaction(acme.org.id):
        spaces = Space.objects.in_bulk()
        for each in Embedding.objects.all():
            plain = unmasked(each, spaces[each.space_id])
            Embedding.objects.filter(pk=each.pk).update(vector=plain, is_masked=False)
        for memory in Memory.objects.exclude(fingerprint=None):
            Memory.ungated.filter(id=memory.id).update(fingerprint=unkeyed_fingerprint_of(memory))
    for model in TABLES:
        decrypt_table(superuser, model)
        for field in (f for f in derived_fields(model) if isinstance(f, KeyedDigest)):
            digest = f"left(encode(sha256({field.source}), 'hex'), 32)::uuid"
            superuser.execute(f"UPDATE {model._meta.db_table} SET {field.column} = {digest}")
    INDEXES.clear()


def headers(superuser):
    """How each stored value begins."""
    columns = [(m._meta.db_table, f.column) for m in TABLES for f in encrypted_fields(m)]
    each = (f"SELECT substr({c}, 1, 21) FROM {t} WHERE {c} <> ''" for t, c in columns)
    return {header for (header,) in superuser.execute(" UNION ".join(each))}


@pytest.mark.journey
def test_a_database_from_before_is_served_while_it_is_encrypted(acme, soul, superuser, monkeypatch):
    ana = acme.owner
    ana.load(soul, ["Prefers tea.", "The ship sank in a storm.", "Has two cats."])
    ana.observe(soul, "I work at Norvik.")
    ana.post(f"{soul}/knowledge", title="Leave", text="Ten days.", scope="org:hr")
    run_due_jobs()
    as_before_encryption(acme, superuser)
    monkeypatch.setattr(encrypting, "REWRITTEN", 2)
    monkeypatch.setattr(encrypting, "CHECKED", 3)
    encrypting.request_encryption(acme.operator)

    slices = 0
    while encrypting.encrypt_slice(acme.operator, acme.org.id):
        slices += 1
        assert ana.recall(soul, "a boat lost at sea")[0].startswith("The ship")
        assert ana.remember(soul, "Prefers tea.", 200)
        assert ana.get(f"{soul}/graph?entity=Norvik")["edges"]
    assert slices > 5
    assert encrypting.progress(acme.operator).rows_rewritten > 10
    run_due_jobs()

    assert encrypting.progress(acme.operator) is None
    assert {header[:1] for header in headers(superuser)} == {keyring.ENCRYPTED}
    with org_transaction(acme.org.id):
        assert not Embedding.objects.filter(is_masked=False).exists()
        assert not Mention.objects.filter(key_digest=UUID(bytes=sha256(b"norvik").digest()[:16]))
        assert all(
            m.fingerprint != unkeyed_fingerprint_of(m)
            for m in Memory.objects.exclude(fingerprint=None)
        )
    INDEXES.clear()
    assert ana.recall(soul, "a boat lost at sea")[0].startswith("The ship")
    assert ana.get(f"{soul}/verify")["valid"]


@pytest.mark.journey
def test_the_job_comes_back_to_a_row_that_was_in_use(acme, soul, superuser):
    acme.owner.load(soul, ["a", "b", "c"])
    as_before_encryption(acme, superuser)
    encrypting.request_encryption(acme.operator)

    with superuser.transaction():
        superuser.execute("SELECT FROM memory_memory WHERE content = 'a' FOR UPDATE")
        assert all(encrypting.encrypt_slice(acme.operator, acme.org.id) for _ in range(12))
    run_due_jobs()

    assert {header[:1] for header in headers(superuser)} == {keyring.ENCRYPTED}


@pytest.mark.journey
def test_every_kind_of_row_is_encrypted_and_rotated_unchanged(acme, soul, superuser):
    plant(acme, soul)

    def values():
        return {row for row in all_rows(superuser) if row.split()[0] in kept}

    kept = {model._meta.db_table for model in TABLES} - {"orgs_job"}
    before = values()
    as_before_encryption(acme, superuser)
    encrypting.request_encryption(acme.operator)
    run_due_jobs(encrypting.ENCRYPT_JOB)
    first = headers(superuser)
    assert ({header[:1] for header in first}, values()) == ({keyring.ENCRYPTED}, before)

    lifecycle.rotate(acme.org.id)
    encrypting.request_encryption(acme.operator)
    run_due_jobs(encrypting.ENCRYPT_JOB)

    assert (headers(superuser) & first, values()) == (set(), before)


@pytest.mark.journey
def test_only_the_documented_columns_show_what_was_planted(acme, soul, superuser):
    plant(acme, soul)
    columns = superuser.execute(
        "SELECT table_name, column_name FROM information_schema.columns "
        "WHERE table_schema = 'public'"
    )
    words = [PERSONAL, PERSONAL[1:], OFFERED, COMPANYS]
    pattern = "|".join([*words, *(word.encode().hex() for word in words)])

    showing = {
        f"{table}.{name}"
        for table, name in list(columns)
        if superuser.execute(f'SELECT FROM {table} WHERE "{name}"::text ~* %s', [pattern]).rowcount
    }

    assert showing == {"memory_memory.layer", "memory_memory.domain"}


@pytest.mark.journey
def test_planted_words_are_in_no_file_log_or_backup(acme, superuser, command, tmp_path):
    # Words that share a middle, which no change of case or stemming touches.
    middle, endings = (
        "".join(chr(97 + n % 26) for n in uuid4().bytes[:8]),
        product("bdgkpt", repeat=2),
    )

    def word():
        return f"Z{middle}{''.join(next(endings))}ak"

    ana, shared = acme.owner, {"scope": "org:hr"}
    soul = acme.soul(persona=word())
    labels = {"metadata": {word(): word()}, "entities": [word()], "speaker": word()}
    memory = ana.remember(soul, f"Likes {word()}.", **labels)
    ana.post(f"{soul}/memories/{memory['id']}/supersede", content=word(), reason=word())
    offered = ana.remember(soul, word())
    ana.post(f"{soul}/memories/{offered['id']}/share", 202, reason=word(), **shared)
    ana.patch(f"{soul}/core", human=word())
    firm, tool = word(), word()
    for _ in range(3):
        ana.observe(soul, f"I work at {firm} and I use {tool} to debug the database.", word())
    ana.post(f"{soul}/conversations/ingest", role="user", content=word())
    ana.post(f"{soul}/knowledge", title=word(), text=word(), **shared)
    later = {"Prefer": "respond-async"}
    ana.upload(f"{soul}/knowledge", f"{word()}.md", word().encode(), 202, later, **shared)
    ana.post(f"{soul}/decisions", proposal_kind="reply", summary=word(), proposal={"a": word()})
    ana.post(f"{soul}/mutations", trait="persona", value=word(), reason=word())
    ana.post(f"{soul}/open-items", content=f"Send the {word()} quote.")
    ana.put(f"{soul}/questions", questions=[word()])
    ana.post("holds", reason=word(), **shared)
    bring(ana, soul_file({"content": word(), "abstract": word()}, **{"notes.txt": word()}))
    ana.recall(soul, f"What of {word()}?")
    run_due_jobs()
    for routine in ("reflect", "dream"):
        ana.run(soul, routine)
    assert ana.get(f"{soul}/graph?entity={firm}")["edges"]
    readable = word().lower()  # To show that each search can find something.
    acme.service("org:*").remember(soul, "Hello.", user_id=readable)

    superuser.execute("CHECKPOINT")
    files = [path for path in installation.current_home().path.rglob("*") if path.is_file()]
    tables = superuser.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    with ZipFile(command("backup", tmp_path, "--json").json["path"]) as backup:
        places = {
            "dump": [
                row.encode()
                for (table,) in list(tables)
                for (row,) in superuser.execute(f"SELECT t::text FROM {table} t")
            ],
            "data": (_read(path) for path in files if "pg_wal" not in path.parts),
            "log": (_read(path) for path in files if "pg_wal" in path.parts),
            "backup": map(backup.read, backup.namelist()),
        }
        found = {
            name: set().union(*(_found(middle, c) for c in each)) for name, each in places.items()
        }

    assert found == {name: {readable[-4:-2].encode()} for name in places}


def _read(path):
    """PostgreSQL may have recycled it since."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _found(middle, content):
    """What follows it: as it is, or as bytes are dumped."""
    dumped = re.findall(middle.encode().hex().encode() + b"([0-9a-f]{4})", content)
    plain = re.findall(middle.encode() + b"([a-z]{2})ak", content)
    return {*plain, *(bytes.fromhex(each.decode()) for each in dumped)}
