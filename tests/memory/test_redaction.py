"""Taking a sentence out of a memory, and out of all that was made from it."""

from uuid import UUID

import pytest

from memory.dreaming.selectors.material import are_still_plain
from memory.embedders import current_embedder
from memory.lifecycle import redact
from memory.models import Embedding, Memory
from memory.services.sources import drawn_from
from memory.services.vectors import embed_waiting
from memory.write import Writing
from orgs import erasure_list
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict
from tests.marks import rows_holding

SECRET = "My colleague Tom Becker is on sick leave after surgery."
REST = "I live in Oslo."
WORDS = ["Becker", "becker", "surger"]


def row(acme, memory_id):
    with org_transaction(acme.org.id):
        return Memory.objects.select_related("space__soul").get(public_id=memory_id)


def draw(acme, source, content, *, is_needed=False, **metadata):
    fields = {"layer": "semantic", "importance": 5, "confidence": 0.5, "metadata": metadata}
    with org_transaction(acme.org.id), Writing(acme.operator, source.space.soul) as writing:
        how = "needed" if is_needed else "supporting"
        writing.derive(drawn_from(source, content=content, **fields), **{how: [source]})


def test_a_sentence_goes_from_the_memory_and_from_all_that_was_drawn_from_it(acme, soul, superuser):
    ana = acme.member("ana", "org:hr")
    said = ana.observe(soul, f"{SECRET} {REST}", metadata={"about": "Tom Becker", "ticket": "T-7"})
    episode = row(acme, said["memory_ids"][0])
    draw(acme, episode, "A workmate is recovering", quotation="on sick leave")
    draw(acme, episode, "Knows someone who had surgery")
    draw(acme, episode, "Has had a hard week", is_needed=True)
    draw(acme, episode, "Her home is the capital, unlike a colleague's", quotation=REST)
    ana.post(f"{soul}/memories/{episode.public_id}/share", 202, scope="org:hr", reason="On Becker")
    embed_waiting(acme.operator, episode.space.soul_id)

    done = redact(acme.operator, {episode.id: [SECRET]})

    after = row(acme, episode.public_id)
    assert after.content == f"User: [redacted] {REST}\nAgent: Noted."
    assert (after.metadata["about"], after.metadata["ticket"]) == ("[redacted]", "T-7")
    assert len(done.rewritten) == 2
    assert rows_holding(superuser, [*WORDS, "recovering", "hard week"]) == set()
    assert "Her home is the capital, unlike a colleague's" in ana.facts(soul)
    with org_transaction(acme.org.id):
        assert not Embedding.objects.filter(memory=episode).exists()
        assert not are_still_plain([episode])
        assert are_still_plain([after])
    assert after.content in ana.recall(soul, "Oslo")
    assert acme.owner.get(f"{soul}/verify")["valid"]
    assert "Becker" not in erasure_list.entries()[-1].path.read_text()


def test_earlier_versions_lose_it_and_a_memory_with_nothing_left_goes(acme, soul, superuser):
    first = acme.owner.remember(soul, SECRET)
    second = acme.owner.post(f"{soul}/memories/{first['id']}/supersede", content=f"{SECRET} {REST}")

    redact(acme.operator, {row(acme, second["id"]).id: [SECRET]})

    history = acme.owner.get(f"{soul}/memories/{second['id']}/history")["versions"]
    assert [version["content"] for version in history] == [f"[redacted] {REST}"]
    assert rows_holding(superuser, WORDS) == set()
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_a_hold_stops_it_and_words_that_are_not_there_change_nothing(acme, soul):
    memory = row(acme, acme.owner.remember(soul, f"{SECRET} See you tomorrow.")["id"])
    assert redact(acme.operator, {memory.id: ["tom", "", "See you in Oslo."]}).touched == []
    acme.owner.post("holds", reason="A case", user_id=acme.owner.user_id)

    with pytest.raises(Conflict, match="legal hold"):
        redact(acme.operator, {memory.id: [SECRET]})

    assert row(acme, memory.public_id).content == memory.content


@pytest.mark.journey
def test_a_vector_that_was_being_made_of_the_old_words_is_not_kept(acme, soul, monkeypatch):
    memory = row(acme, acme.owner.remember(soul, f"{SECRET} {REST}")["id"])
    embedder = type(current_embedder())
    embed = embedder.embed_passages

    def redact_meanwhile(self, texts):
        redact(acme.operator, {memory.id: [SECRET]})
        return embed(self, texts)

    monkeypatch.setattr(embedder, "embed_passages", redact_meanwhile)

    assert embed_waiting(acme.operator, UUID(soul.removeprefix("souls/")))
    with org_transaction(acme.org.id):
        assert not Embedding.objects.filter(memory=memory).exists()
