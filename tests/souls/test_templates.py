import pytest

SCOUT = """\
# Ours.
name: Scout
scope: org:ops:field
communication: {emoji_usage: no}
ocean: {openness: 0.9, neuroticism: 0.1}
core_memories: [Carry a map.]
"""


@pytest.mark.parametrize(
    ("template", "role", "ocean", "scope"),
    [
        ("arrow", "sales", [0.55, 0.85, 0.65, 0.70, 0.20], "org:sales:*"),
        ("flash", "content", [0.85, 0.70, 0.60, 0.75, 0.20], "org:marketing:*"),
        ("cyborg", "recruiting", [0.65, 0.90, 0.60, 0.70, 0.15], "org:hr:recruiting"),
        ("Analyst", "research", [0.90, 0.85, 0.40, 0.60, 0.20], "org:research:*"),
        ("harbor", "support", [0.55, 0.85, 0.55, 0.85, 0.15], "org:support:*"),
    ],
)
def test_a_built_in_template_makes_a_whole_soul(acme, template, role, ocean, scope):
    path = acme.soul("Pip", template=template)

    soul = acme.owner.get(path)
    assert (soul["role"], soul["scope"]) == (role, scope)
    assert list(soul["dna"]["personality"].values()) == ocean
    assert [skill["level"] for skill in soul["skills"]] == [1] * 4
    assert soul["core_memory"]["persona"].startswith("I am Pip. ")
    memories = acme.member("ana", scope).get(f"{path}/memories")["results"]
    assert [(m["layer"], m["importance"]) for m in memories] == [("semantic", 9)] * 3


def test_an_orgs_own_template_is_kept_as_written_and_can_be_overridden(acme, globex):
    assert acme.owner.post("templates", source=SCOUT)["slug"] == "scout"

    path = acme.soul("Pip", template="scout", ocean={"neuroticism": 0.3})

    dna = acme.owner.get(path)["dna"]
    assert (dna["personality"]["openness"], dna["personality"]["neuroticism"]) == (0.9, 0.3)
    assert dna["communication"]["emoji_usage"] == "no"
    assert acme.owner.contents(path) == {"Carry a map."}
    assert acme.owner.get("templates/scout")["source"] == SCOUT
    globex.owner.get("templates/scout", 404)


def test_an_orgs_template_stands_in_for_a_built_in_until_it_is_removed(acme):
    acme.owner.post("templates", source="name: Arrow\nrole: archery")
    acme.owner.post("templates", 200, source="name: Arrow\nrole: fletching")
    assert acme.owner.get("templates/arrow")["role"] == "fletching"

    acme.owner.delete("templates/arrow")

    assert acme.owner.get("templates/arrow")["role"] == "sales"
    acme.owner.delete("templates/arrow", 403)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("name: [", "line 1"),
        ("name: A\nname: B", "duplicate key"),
        ("name: A\nocean:\n\topenness: 1", "line 3"),
        ("name: !!python/object/apply:os.getcwd []", "constructor"),
        ('name: "a\\0b"', "name: Contains a NUL"),
        ("name: A\nskils: [x]", "skils: Unknown field"),
        ("name: A\n7: x", "7"),
        ("- name: A", "Must be an object"),
        ("name: '!!'", "letter or a digit"),
        ("name: !!bool maybe", "Not valid YAML"),
        ('name: !!int ""', "Not valid YAML"),
        ("%YAML 1.3\n---\nname: A", "Not valid YAML"),
        ("name:\N{NO-BREAK SPACE}A\nrole: b", "no-break space"),
        ("name: 2026-13-45", "Not valid YAML"),
        pytest.param("[" * 600, "Not valid YAML", id="deep"),
    ],
)
def test_a_bad_template_is_refused_with_its_cause(acme, source, cause):
    assert cause in acme.owner.post("templates", 400, source=source)["detail"]


def test_a_mistyped_template_or_scope_creates_nothing(acme):
    assert "arrow" in acme.owner.post("souls", 404, name="Pip", template="arow")["detail"]
    acme.owner.post("souls", 404, name="Pip", template="arrow", scope="org:sails")

    assert [soul["name"] for soul in acme.owner.get("souls")["results"]] == ["Root"]
