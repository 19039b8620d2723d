"""The inner life's tools answer as its routes do."""

import pytest

from memory.inner_life.schemas.founding import Answers
from tests.integrations.test_mcp import Agent

pytestmark = pytest.mark.journey


def test_the_tools_read_and_tend_the_inner_life(live, planted, soul):
    ana, agent = planted.ana, Agent(live, planted.ana, "soul=Aria")

    for name in ("heartbeats", "growth", "garden", "interests", "contradictions", "features"):
        assert agent(name) == {"soul": "Aria", **ana.get(f"{soul}/{name}")}
    assert agent("activity")["results"] == ana.get(f"{soul}/activity")["results"]
    assert agent("seed")["seed"] == ana.get(f"{soul}/seed")["seed"]
    assert agent("card")["card"] == ana.get(f"{soul}/card")["card"]
    assert agent("run_gate").keys() == {"soul", *ana.post(f"{soul}/gate/run", 200)}

    first = agent("contradictions", limit=1)
    [second] = agent("contradictions", cursor=first["next"])["results"]
    agent("settle", contradiction_id=second["id"], keep="both")
    assert agent("contradictions")["results"] == first["results"]

    [follow_up] = agent("follow_ups")["results"]
    agent("rate_follow_up", follow_up_id=follow_up["id"], rating="helpful")
    assert ana.get(f"follow-ups/{follow_up['id']}")["rating"] == "helpful"
    agent("set_follow_ups", enabled=False)
    assert agent("follow_ups")["settings"]["enabled"] is False
    reply = "You told me that you own a yacht."
    claims = agent("check_reply", reply=reply)["claims"]
    assert claims == ana.post(f"{soul}/check-reply", 200, reply=reply)["claims"] != []
    assert agent("set_features", reply_checks=True)["reply_checks"] is True
    assert agent("heartbeat")["id"] == agent("heartbeats")["results"][0]["id"]


def test_a_soul_is_founded_by_interview(live, acme):
    agent = Agent(live, acme.owner)
    assert len(agent("interview")["rounds"]) == 3

    draft = agent("draft", **Answers.model_json_schema()["examples"][0])
    founded = agent("found", **draft["charter"])

    assert acme.owner.get(f"souls/{founded['id']}")["name"] == draft["charter"]["name"]
