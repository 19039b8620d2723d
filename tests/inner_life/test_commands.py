"""Each command's plain output, on a soul that has something to show."""

import pytest

from tests.inner_life.test_heartbeat import dream_of


@pytest.mark.journey
def test_a_day_at_the_terminal(acme, tern, command, tmp_path):
    def run(verb, *flags):
        outcome = command("soul", verb, "Tern", *flags)
        assert outcome.code == 0, outcome.err
        return outcome.out

    me = ("--user", acme.owner.user_id)
    dream_of(acme.owner, tern)
    acme.owner.load(tern, ["Refunds need approval.", "Refunds need no approval."])
    (gate := tmp_path / "gate.yaml").write_text("assertions: [{name: Axioms, path: prompt}]")

    assert (
        run("features", "--reply-checks", "--no-follow-ups")
        == "Turned on: heartbeat, reply checks.\n"
    )
    assert "Contradictions found: 1." in run("heartbeat", "--now", *me)
    assert "Contradictions found" not in run("heartbeat")
    assert "growing" in run("garden", *me)
    assert "invoice export" in run("interests", *me)
    assert "steady" in run("growth")
    assert "Ran its regular checks" in run("activity")
    assert "Never_promise_refunds" in run("seed", *me)
    assert run("card", "--markdown").startswith("# Tern\n")
    [found] = command("soul", "contradictions", "Tern", *me, "--json").json
    assert found["id"] in run("contradictions", *me)
    assert run("contradictions", *me, "--settle", found["id"], "--keep", "first") == "Settled.\n"
    assert "supported" in run("check-reply", "You said refunds need approval.", *me)
    assert "--policy-sha256" in run("pin-gate", gate) + run("pin-gate")
    assert run("gate").endswith("Pass.\n")
    run("features", "--follow-ups")
    assert run("follow-ups", *me, "--on", "--from-hour", 8).startswith("On, from 8:00 to 17:00")
    assert run("follow-ups", *me).startswith("On")
