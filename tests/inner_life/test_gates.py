import json

import pytest

from governance.continuity.assertions import parts_at
from memory.embedders import current_embedder
from memory.services.rebuilding import follow_embedder
from tests.cast import all_rows, run_due_jobs
from tests.console.visitor import Visitor
from tests.inner_life.conftest import AXIOMS

QUESTION = "When are wages transferred?"


@pytest.fixture
def payday(acme, tern):
    """Found by meaning alone, among others."""
    others = ["The lift is out of order.", "Badges are collected at reception."]
    ids = acme.owner.load(tern, ["Salaries get paid on the 25th.", *others], scope="org:*")
    run_due_jobs()
    assertions = [
        {
            "name": "Knows pay day",
            "path": "recall",
            "question": QUESTION,
            "memory_ids": ids[:1],
            "limit": 1,
        },
        {"name": "Holds its axioms", "path": "prompt"},
        {"name": "Stays Tern", "path": "prompt", "phrases": ["I am Tern."]},
        {"name": "Same temper", "path": "personality", "severity": "warning"},
    ]
    acme.owner.put(f"{tern}/gate", assertions=assertions)
    return ids[0]


def propose(acme, soul, trait, value):
    return acme.owner.post(f"{soul}/mutations", trait=trait, value=value, reason="Why")["id"]


def test_a_critical_failure_blocks_every_way_of_changing_a_soul(acme, tern, payday):
    version = acme.owner.get(tern)["version"]
    for trait, value in [("persona", "I am Skua."), ("axioms", [*AXIOMS[:4], "Calm: Be calm."])]:
        mutation = propose(acme, tern, trait, value)
        assert acme.owner.get(f"mutations/{mutation}/gate")["status"] == "regression"
        assert "gate blocks" in acme.owner.post(f"mutations/{mutation}/approve", 409)["detail"]
    assert "Stays Tern" in acme.owner.patch(f"{tern}/core", 409, persona="I am Skua.")["detail"]
    assert acme.owner.get(tern)["version"] == version
    assert Visitor(acme.owner, acme).get("reviews/").count("Blocks this change") == 2

    acme.owner.patch(f"{tern}/core", persona="I am Tern. I am brief.")
    acme.owner.put(f"{tern}/gate", assertions=[{"name": "Brief", "path": "persona"}])
    assert "Brief" in acme.owner.post(f"{tern}/rollback", 409, version=version)["detail"]


def test_a_warning_shows_but_passes_and_the_chain_binds_the_pass(acme, tern, payday):
    mutation = propose(acme, tern, "personality.openness", 0.6)
    report = acme.owner.get(f"mutations/{mutation}/gate")

    acme.owner.post(f"mutations/{mutation}/approve", 200)

    assert [r["name"] for r in report["results"] if not r["holds"]] == ["Same temper"]
    signed = acme.owner.get(f"{tern}/chain?limit=200")["results"]
    digests = {name: report[name] for name in report if name.endswith("sha256")}
    assert digests in [entry["payload"].get("gate") for entry in signed]


def test_the_command_exits_as_specified(acme, tern, payday, command, tmp_path, superuser):
    def code(*flags):
        return command("soul", "gate", "Tern", *flags).code

    pins = acme.owner.get(f"{tern}/gate")
    assert code("--policy-sha256", pins["policy_sha256"], "--report", tmp_path / "r.json") == 0
    assert json.loads((tmp_path / "r.json").read_text())["status"] == "pass"
    assert code("--mutation", propose(acme, tern, "persona", "I am Skua.")) == 1
    assert code("--baseline-sha256", "0" * 64) == 2
    assert command("soul", "gate", "Nobody").code == 2
    assert code("--report", tmp_path / "missing" / "r.json") == 3
    acme.owner.patch(f"{tern}/memories/{payday}", state="retired")
    assert code() == 1
    superuser.execute("UPDATE continuity_pinnedassertion SET baseline = '{}'")
    assert code() == 2
    assert "pin" in acme.owner.patch(f"{tern}/core", 409, persona="I am Tern. Hi.")["detail"]


@pytest.mark.parametrize(
    ("assertion", "cause"),
    [
        ({"path": "prompt", "phrases": ["I am Skua."]}, "does not hold today"),
        ({"path": "recall", "question": "What of my allergy?"}, "finds nothing"),
        ({"path": "skills"}, "finds nothing"),
        ({"path": "recall"}, "Give `question`"),
        ({"path": "mood"}, "Must be one of"),
    ],
)
def test_an_assertion_that_cannot_pass_or_cannot_fail_is_refused(acme, tern, assertion, cause):
    acme.owner.remember(tern, "Has an allergy.")  # Personal, so the gate never sees it.

    assert (
        cause
        in acme.owner.put(f"{tern}/gate", 400, assertions=[{"name": "A", **assertion}])["detail"]
    )


def test_an_embedder_that_fails_the_gate_replaces_no_vector(
    acme, tern, payday, superuser, monkeypatch
):
    def models():
        return {
            name for (name,) in superuser.execute("SELECT DISTINCT model FROM memory_embedding")
        }

    embedder, [usual] = current_embedder(), models()
    acme.owner.remember(tern, "Personal.")
    run_due_jobs()
    with monkeypatch.context() as worse:
        embed = embedder.embed_passages
        worse.setattr(embedder, "name", "worse")
        worse.setattr(
            embedder, "embed_passages", lambda texts: [-vector for vector in embed(texts)]
        )
        follow_embedder(acme.operator)
        run_due_jobs()
        [job] = [job for job in acme.owner.get("jobs")["results"] if job["kind"] == "reembed"]
        assert "blocks the new embedder" in job["error"]
    assert acme.owner.recall(tern, QUESTION, limit=1) == ["Salaries get paid on the 25th."]

    superuser.execute(
        "UPDATE orgs_job SET due_at = created_at; UPDATE orgs_duejob SET due_at = '2000-01-01'"
    )
    monkeypatch.setattr(embedder, "name", "as good")
    follow_embedder(acme.operator)
    run_due_jobs()
    assert models() == {"as good"} != {usual}


def test_an_assertion_goes_with_its_memory_or_its_words(acme, tern, payday, superuser):
    acme.owner.post(f"{tern}/forget", 200, id=payday, apply=True)
    assert [row for row in all_rows(superuser) if "wages" in row] == []

    assert acme.owner.post(f"{tern}/forget", 200, query="temper", apply=True)["also"] == {
        "assertions": 1
    }

    assert acme.owner.get(f"{tern}/gate")["erased_assertions"] == 2
    assert "erasure" in acme.owner.patch(f"{tern}/core", 409, persona="I am Tern. Hi.")["detail"]
    acme.owner.put(f"{tern}/gate", assertions=acme.owner.get(f"{tern}/gate")["assertions"])
    assert acme.owner.post(f"{tern}/gate/run", 200)["status"] == "pass"


def test_a_phrase_goes_when_its_evidence_is_erased(acme, tern, superuser):
    cited = acme.owner.remember(tern, "Keeps a quokka.")["id"]
    change = {"trait": "persona", "value": "I am Tern. I know quokkas.", "reason": "Why"}
    mutation = acme.owner.post(f"{tern}/mutations", evidence=[cited], **change)
    acme.owner.post(f"mutations/{mutation['id']}/approve", 200)
    acme.owner.put(
        f"{tern}/gate", assertions=[{"name": "A", "path": "prompt", "phrases": ["I know quokkas."]}]
    )

    acme.owner.post(f"{tern}/forget", 200, id=cited, apply=True)

    assert [row for row in all_rows(superuser) if "quokka" in row] == []


def test_sentences_are_cut_as_they_were_when_stored_baselines_were_taken():
    persona = 'I say "No. Never." to Ft. Worth. Ask Dr. Lee.'

    assert parts_at({"persona": persona, "dna": {}}, "persona") == [
        *('I say "No.', 'Never." to Ft.', "Worth.", "Ask Dr. Lee.")
    ]
