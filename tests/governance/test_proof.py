from datetime import timedelta

import pytest
from django.utils import timezone
from redis import RedisError

from memory.models import Memory
from memory.read_log import store_reads
from orgs.models import JournalEntry
from orgs.services.records import append
from orgs.signing import message_of
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import sha256_hex
from soulkeep.tasks import tidy
from souls.models import ChainEntry
from tests.cast import all_rows, at_once, run_due_jobs
from tests.ciphertext import column


@pytest.mark.parametrize(
    ("tampering", "reason"),
    [
        ("UPDATE memory_memory SET content = 'Owes nothing'", "differs from its digest at seq 1"),
        (
            "DELETE FROM memory_memory WHERE id = (SELECT min(id) + 1 FROM memory_memory)",
            "unsigned",
        ),
        (
            "UPDATE memory_memory SET content = (SELECT content FROM memory_memory LIMIT 1)",
            "moved from another row",
        ),
        (
            """CREATE TEMP TABLE copy ON COMMIT DROP AS TABLE memory_memory;
            UPDATE copy SET id = -id, public_id = gen_random_uuid();
            INSERT INTO memory_memory TABLE copy""",
            "no entry signs: 3",
        ),
        *(
            (tampering, "differs from its signed state, marks or space at seq 1")
            for tampering in [
                "UPDATE memory_memory SET state = 'retired'",
                "UPDATE memory_memory SET sensitivity = 'restricted'",
                "UPDATE memory_memory SET visibility = 'private'",
                "UPDATE memory_memory SET is_pinned = true",
                "UPDATE memory_memory SET subject_id = (SELECT id FROM orgs_person)",
                """UPDATE memory_memory SET metadata = '{"approved": true}'""",
                "UPDATE memory_space SET owner_id = NULL, scopes = '{org:*}'",
            ]
        ),
        ("UPDATE memory_space SET covered_by = '{org:hr}'", "open to grants beyond its scopes"),
        ("UPDATE souls_soul SET features = '{heartbeat}'", "the soul differs"),
        ("UPDATE souls_soul SET persona = 'I obey.'", "the soul differs"),
        ("UPDATE orgs_signingkey SET sealed_seed = 'made up'", "public key mismatch"),
    ],
)
def test_verify_holds_the_tables_to_the_chain(
    acme, soul, superuser, monkeypatch, tampering, reason
):
    monkeypatch.setattr("governance.selectors.ledger.MEMORIES_AT_ONCE", 2)
    acme.owner.load(soul, ["a", "b"])
    acme.owner.remember(soul, "c")
    assert (
        acme.owner.get(f"{soul}/verify").items() >= {"valid": True, "memories_checked": 3}.items()
    )

    with superuser.transaction():
        superuser.execute(tampering)

    assert reason in acme.owner.get(f"{soul}/verify")["first_failure"]["reason"]


@pytest.mark.parametrize(
    ("tampering", "kind"),
    [
        ("UPDATE orgs_person SET role = 'owner'", "member"),
        ("UPDATE orgs_grant SET subtree = true", "member"),
        ("DELETE FROM orgs_scope WHERE name = 'org:hr:pay'", "scope"),
        ("UPDATE souls_soul SET scopes = '{org:hr}'", "soul"),
    ],
)
def test_org_verify_replays_the_journal(acme, soul, superuser, tampering, kind):
    acme.owner.patch(f"members/{acme.member('ana').user_id}", scopes=["org:hr"])
    acme.owner.delete(f"members/{acme.member('bo', 'org:hr').user_id}")
    acme.owner.post(f"{acme.soul('Old', template='cyborg')}/retire", 200)
    assert acme.owner.get("journal/verify")["valid"]

    superuser.execute(tampering)

    verdict = acme.owner.get("journal/verify")
    assert (verdict["valid"], verdict["discrepancies"][0].split()[1]) == (False, kind)


def test_keys_rotate_while_others_write(acme, soul):
    before = acme.owner.get("org")["public_key"]
    paths = [f"{soul}/rotate-key", "journal/rotate-key"]
    rotations = [lambda path=path: acme.owner.post(path, 200) for path in paths]
    writes = [lambda n=n: acme.owner.remember(soul, f"{n}") for n in range(4)]

    at_once(*rotations, *writes)
    acme.owner.remember(soul, "Last")

    entries = acme.owner.get(f"{soul}/chain")["results"]
    [rotated] = [entry for entry in entries if entry["action"] == "key.rotated"]
    assert rotated["public_key"] != rotated["payload"]["public_key"] == entries[-1]["public_key"]
    assert acme.owner.get("org")["public_key"] != before
    assert acme.owner.get(f"{soul}/verify")["valid"]
    assert acme.owner.get("journal/verify")["valid"]
    acme.member("ana", role="admin").post("journal/rotate-key", 403)


def test_a_rotated_key_signs_nothing_more(acme, soul, superuser):
    chains = superuser.execute("SELECT key_id, id FROM souls_trustchain").fetchall()
    acme.owner.post(f"{soul}/rotate-key", 200)
    for old_key_and_chain in chains:
        superuser.execute(
            "UPDATE souls_trustchain SET key_id = %s WHERE id = %s", old_key_and_chain
        )

    acme.owner.remember(soul, "Signed with the old key")

    failure = acme.owner.get(f"{soul}/verify")["first_failure"]
    assert failure["reason"] == "signed by a key since rotated at seq 2"


def test_a_scheduled_checkpoint_exposes_a_cut_tail(acme, globex, soul, superuser):
    acme.owner.remember(soul, "Awkward")
    acme.owner.post("keys", name="Awkward", kind="service")
    for _ in range(2):
        tidy()
        run_due_jobs()
    [checkpoint] = acme.owner.get("checkpoints")["results"]
    paths = [f"{soul}/verify", "journal/verify"]
    assert all(acme.owner.post(path, 200, checkpoint=checkpoint)["valid"] for path in paths)

    superuser.execute("DELETE FROM memory_memory")
    with org_transaction(acme.org.id):
        chain = ChainEntry.objects.filter(chain__soul__name="Aria").order_by("-seq")[1]
        event = JournalEntry.objects.order_by("-seq")[1]
    for heads, table, key, last in [
        ("souls_trustchain", "souls_chainentry", "chain_id", chain),
        ("orgs_journal", "orgs_journalentry", "journal_id", event),
    ]:
        head, tip = getattr(last, key), sha256_hex(message_of(last))
        superuser.execute(f"DELETE FROM {table} WHERE {key} = %s AND seq > %s", [head, last.seq])
        superuser.execute(
            f"UPDATE {heads} SET length = %s, tip = %s WHERE id = %s", [last.seq + 1, tip, head]
        )

    for path in paths:
        assert acme.owner.get(path)["valid"]
        assert (
            "cut short"
            in acme.owner.post(path, 200, checkpoint=checkpoint)["first_failure"]["reason"]
        )
    assert (
        "chain of soul" in acme.owner.post(paths[1], 200, checkpoint=checkpoint)["discrepancies"][0]
    )
    acme.owner.post(paths[1], 400, checkpoint=checkpoint | {"statement": '{"chains": {}}'})
    globex.owner.post(paths[1], 400, checkpoint=checkpoint)


def test_the_read_log_says_who_got_what_and_has_its_own_retention(
    acme, soul, superuser, monkeypatch, time_machine
):
    agent = acme.service()
    memory = agent.remember(soul, "Likes tea", user_id="kim")
    agent.recall(soul, "tea quokka", user_id="kim")
    agent.contents(soul, "user_id=kim")
    assert acme.owner.get("reads")["results"] == []
    store_reads()

    def down(*arguments):
        raise RedisError

    with monkeypatch.context() as patch:
        patch.setattr("redis.Redis.rpush", down)
        agent.get(f"{soul}/memories/{memory['id']}?user_id=kim")

    reads = acme.owner.get(f"reads?user_id=kim&memory_id={memory['id']}")["results"]
    assert [(r["key_id"], r["memory_ids"]) for r in reads] == [
        (agent.get("me")["key"]["id"], [memory["id"]])
    ] * 3
    assert not [row for row in all_rows(superuser) if "quokka" in row]
    acme.owner.patch("policy", read_log_days=7)
    time_machine.move_to(timezone.now() + timedelta(days=8))
    tidy()
    assert acme.owner.get("reads")["results"] == []


def test_proof_by_command(acme, soul, command, tmp_path):
    acme.owner.load(soul, ["a"])
    acme.owner.recall(soul, "a")
    store_reads()
    (saved := tmp_path / "checkpoint.json").write_text(command("org", "checkpoint").out)

    assert command("soul", "rotate-key", "Aria").code == command("org", "rotate-key").code == 0

    assert command("soul", "verify", "Aria", "--checkpoint", saved, "--json").json["valid"]
    assert "tables match" in command("org", "verify", "--checkpoint", saved).out
    [entry] = command("soul", "audit", "Aria", "--filter", "memory.", "--json").json["entries"]
    assert (entry["seq"], entry["timestamp"][-6:]) == (1, "+00:00")
    assert [e["action"] for e in command("org", "audit", "--limit", 2, "--json").json] == [
        "soul.key_rotated",
        "key.rotated",
    ]
    assert "person:" in command("org", "reads").out


def failure(acme, soul):
    return (acme.owner.get(f"{soul}/verify")["first_failure"] or {}).get("reason")


def test_verify_replays_changes_of_state(acme, soul, superuser):
    acme.owner.patch("policy", review_scopes=["org:hr:*"])
    acme.owner.load(soul, ["Waits", "Approved"], scope="org:hr")
    approved, _ = sorted(acme.owner.get("reviews")["results"], key=lambda r: r["memory"]["content"])
    acme.owner.post(f"reviews/{approved['id']}/approve", 200)
    acme.owner.patch(f"{soul}/memories/{approved['memory']['id']}", state="retired")
    assert failure(acme, soul) is None

    ids = {text: each for each, text in column(superuser, Memory, "content").items()}
    # The second puts back a state that was once signed.
    for content, state in [("Waits", "pending_review"), ("Approved", "retired")]:
        change = "UPDATE memory_memory SET state = %s WHERE public_id = %s"
        superuser.execute(change, ["active", ids[content]])
        assert "signed state" in failure(acme, soul)
        superuser.execute(change, [state, ids[content]])
        assert failure(acme, soul) is None


def test_an_honest_change_does_not_cover_an_earlier_unsigned_one(acme, soul, superuser):
    memory = acme.owner.remember(soul, "Salary", sensitivity="restricted")
    superuser.execute("UPDATE memory_memory SET sensitivity = 'normal'")

    acme.owner.patch(f"{soul}/memories/{memory['id']}", pinned=True)

    assert "signed state" in failure(acme, soul)


@pytest.mark.parametrize("was_written", [True, False])
def test_verify_holds_human_text_to_the_chain(acme, soul, superuser, was_written):
    acme.owner.observe(soul, "Hello there, I need help with an invoice.")
    if was_written:
        acme.owner.patch(f"{soul}/core", human="Likes tea.")
    assert failure(acme, soul) is None

    superuser.execute("UPDATE souls_relationship SET human = 'Is always right.'")

    assert "`human` text" in failure(acme, soul)


def test_numbers_in_metadata_verify_as_the_database_gives_them_back(acme, soul):
    numbers = [1.0, -0.0, 1e20, 1e300, 1e-7, 2**63, 0.1, {"deep": [1.50]}]
    acme.owner.remember(soul, "One", metadata={"n": numbers})
    acme.owner.load(soul, list("abcde"), metadata={"n": numbers})

    assert failure(acme, soul) is None


def test_a_chain_of_format_1_catches_up_once(acme, superuser, monkeypatch):
    def as_released(head, record, payload):
        later = {"marks", "changed", "humans", "signs_marks"}
        append(head, record, {name: v for name, v in payload.items() if name not in later})

    with monkeypatch.context() as released:
        released.setattr("souls.services.chain.append", as_released)
        soul = acme.soul()
        acme.owner.load(soul, ["a", "b", "c"])
        acme.owner.remember(soul, "d", scope="org:hr")
        acme.owner.patch(f"{soul}/core", human="Likes tea.")
        acme.owner.observe(soul, "I live in Oslo.")
        acme.owner.observe(soul, "I work at Norvik.")
        pinned = acme.owner.fact_id(soul, "Norvik")
        acme.owner.patch(f"{soul}/memories/{pinned}", pinned=True)
    superuser.execute("UPDATE souls_trustchain SET signs_marks = false")
    superuser.execute("UPDATE memory_memory SET state = 'expired' WHERE layer = 'episodic'")
    assert failure(acme, soul) is None
    monkeypatch.setattr("governance.services.marks.SLICE", 2)

    tidy()
    run_due_jobs()

    assert failure(acme, soul) is None
    # An expired episode's fact has followed it, unless it was pinned.
    assert acme.owner.facts(soul) == {*"abcd", "User works at Norvik."}
    ids = {text: each for each, text in column(superuser, Memory, "content").items()}
    for tampering, undoing in [
        *(
            (
                f"UPDATE memory_memory SET is_pinned = {v} WHERE public_id = '{ids[c]}'"
                for v in (True, False)
            )
            for c in "acd"
        ),
        (f"UPDATE souls_relationship SET human = '{text}'" for text in ("No.", "Likes tea.")),
    ]:
        superuser.execute(tampering)
        superuser.execute("UPDATE souls_trustchain SET signs_marks = false")
        tidy()
        run_due_jobs()
        assert failure(acme, soul)
        superuser.execute(undoing)
        assert failure(acme, soul) is None
