"""A secret, planted in every text field of every schema and file format, is never stored."""

import copy
import json
import re
from collections import Counter

import pytest

from orgs.services.orgs import delete_org
from orgs.tenancy import org_transaction
from tests.cast import all_rows
from tests.portability.files import bring, download, export, parsed, soul_file, unmarked, zipped
from tests.routes import example_of, operations

# They name someone or somewhere, or are meant to be credentials.
EXEMPT = {"user_id", "alias", "url", "api_key", "users", "bonded_to", "bonds", "people"}
EXEMPT |= {"company_name"}
# These would end the walk, or are walked as files below.
SKIPPED = ("/destroy", "/import", "/invites/accept", "/export", "/archives")


class Secrets(dict):
    """A different one for each place, so that a leak says where it came in."""

    def new(self, place):
        secret = f"ghp_{len(self):05}{'k' * 31}"
        self[secret] = place
        return secret

    def stored(self, superuser, besides=()):
        text = "\n".join(row for row in all_rows(superuser) if not row.startswith(besides))
        if besides:  # A DID, which is made from a name, is in every signed entry too.
            text = re.sub(r"did:soul:[\w-]+", "", text)
        return [
            at for secret, at in self.items() if secret in text or secret.encode().hex() in text
        ]


def plantings(schema, definitions, example, plant, path=()):
    """The example, once for each text that the schema allows in it, with that text planted."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", []):
        yield from plantings(choice, definitions, example, plant, path)
    if schema.get("type") == "array":
        first = example[0] if example else None
        for at, value in plantings(schema["items"], definitions, first, plant, path):
            yield at, [value, *(example or [])[1:]]
    elif "properties" in schema:
        example = example if isinstance(example, dict) else example_of(schema, definitions)
        for name in schema["properties"].keys() - EXEMPT:
            field = schema["properties"][name]
            for at, value in plantings(field, definitions, example.get(name), plant, (*path, name)):
                yield at, example | {name: value}
    elif schema.get("type") == "object":
        yield path, {"note": [plant(path)]}
        yield path, {plant(path): ["note"]}
    elif schema.get("type", "string") == "string" and not schema.keys() & {
        "enum",
        "format",
        "anyOf",
    }:
        yield path, f"name: A {plant(path)}" if path == ("source",) else plant(path)


def walk(planted, secrets):
    """Returns the places at which a secret was refused."""
    ana, refused = planted.ana, set()
    for operation in operations():
        if not (operation.body and operation.needs_key) or operation.route.endswith(SKIPPED):
            continue
        ana.send("DELETE", "engine")  # So that nothing is asked of a model.
        path = operation.path(planted.targets[name][0] for _, name in operation.parameters)
        schema, route = operation.body.model_json_schema(), operation.route.rpartition("/")[2]

        def plant(at, route=route):
            return secrets.new((route, *at))

        for at, body in plantings(schema, schema.get("$defs", {}), operation.example(), plant):
            # A name in use would be refused before the secret was met.
            is_birth = route in {"souls", "founding"} and at != ("name",)
            own_name = {"name": f"Soul {len(secrets)}"} if is_birth else {}
            answer = ana.send(operation.method, path, body | own_name)
            assert answer.status_code < 500
            if answer.status_code == 400 and b"hold a secret" in answer.content:
                refused.add((route, *at))
    return refused


@pytest.mark.journey
@pytest.mark.parametrize("policy", ["refuse", "redact"])
def test_no_field_of_any_request_stores_a_secret(acme, planted, superuser, policy):
    acme.owner.patch("policy", secrets=policy)
    secrets = Secrets()

    refused = walk(planted, secrets)

    assert secrets.stored(superuser) == []
    if policy == "refuse":
        assert refused >= {
            *[("rollback", "reason"), ("openings", "reason"), ("templates", "source")],
            *[("observe", "channel"), ("observe", "conversation"), ("memories", "conversation")],
            *[("souls", "archetype"), ("souls", "skills"), ("souls", "communication", "warmth")],
        }
    else:
        assert sum("[redacted]" in row for row in all_rows(superuser)) > 50


def leaves(tree, path=()):
    """The path of each text, with one item standing for a whole list."""
    if isinstance(tree, dict):
        for key in sorted(tree.keys() - EXEMPT):
            yield from leaves(tree[key], (*path, key))
        yield (*path, "unknown")
    elif isinstance(tree, list):
        yield from leaves(tree[0] if tree else "", (*path, 0))
    elif isinstance(tree, str) or tree is None:
        yield path


def with_text(tree, path, text):
    tree = holder = copy.deepcopy(tree)
    for key in path[:-1]:
        holder = holder[key]
    holder[slice(0, 1) if isinstance(holder, list) else path[-1]] = (
        [text] if isinstance(holder, list) else text
    )
    return tree


@pytest.mark.journey
@pytest.mark.parametrize("is_ours", [True, False])
def test_no_field_of_a_soul_file_stores_a_secret(acme, globex, soul, planted, superuser, is_ours):
    members = parsed(export(planted.ana, soul, whole=True))
    textless = ("trust", "keys", "soulkeep/media/")
    members = {name: part for name, part in members.items() if not name.startswith(textless)}
    if not is_ours:
        members = unmarked(
            {n: part for n, part in members.items() if not n.startswith("soulkeep/")}
        )
    secrets, outcomes = Secrets(), Counter()

    for path in leaves(members):
        file = zipped(with_text(members, path, secrets.new(path)))
        answer = bring(globex.owner, file, {201, 400}, copy="true")
        outcomes[
            any(word in json.dumps(answer) for word in ("redacted", "hold a secret")),
            "id" in answer,
        ] += 1

    assert secrets.stored(superuser) == []
    # What we wrote ourselves always opens.
    assert outcomes[True, is_ours] > 50
    assert outcomes[True, not is_ours] == 0


@pytest.mark.parametrize(
    ("format_name", "ending"),
    [
        *[("md", "md"), ("soul-md", "md"), ("soulspec", "zip"), ("seed", "md")],
        *[("tavern", "json"), ("tavern-png", "png"), ("a2a", "json"), ("yaml", "yaml")],
    ],
)
def test_no_other_format_of_a_soul_stores_a_secret(acme, superuser, format_name, ending):
    secrets = Secrets()
    acme.owner.patch("policy", secrets="allow")
    texts = {
        name: secrets.new(name)
        for name in ("archetype", "personality", "persona", "prime_directive")
    }
    soul = acme.soul(values=[secrets.new("values")], skills=[secrets.new("skills")], **texts)
    file = export(acme.owner, soul, format=format_name)
    acme.owner.delete(soul)
    acme.owner.patch("policy", secrets="refuse")

    answer = bring(acme.owner, file, {201, 400}, f"a.{ending}")

    assert "a secret" in json.dumps(answer)
    assert secrets.stored(superuser) == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "content,conversation\nTea,{}"),
        ("a.csv", "content,whatever\nTea,{}"),
        ("a.jsonl", '{{"content": "Tea", "emotion": "{}"}}'),
        ("a.json", '{{"results": [{{"id": "1", "memory": "Tea", "metadata": {{"a": "{}"}}}}]}}'),
        (
            "a.jsonl",
            '{{"type": "entity", "name": "Tea", "entityType": "{}", "observations": ["Hot"]}}',
        ),
    ],
)
def test_no_file_of_memories_stores_a_secret(acme, soul, superuser, name, content):
    secrets = Secrets()
    file, path = content.format(secrets.new(name)).encode(), f"{soul}/memories/import"

    assert "hold a secret" in acme.owner.upload(path, name, file, 400)["detail"]
    acme.owner.patch("policy", secrets="redact")
    acme.owner.upload(path, name, file, {200, 201})

    assert secrets.stored(superuser) == []


@pytest.mark.journey
def test_an_org_import_redacts_and_still_verifies(acme, planted, command, superuser, tmp_path):
    acme.owner.patch("policy", secrets="allow")
    secrets, file = Secrets(), tmp_path / "acme.tar.gz"
    walk(planted, secrets)
    note = secrets.new("an attachment")
    bring(
        planted.ana,
        soul_file(
            {"content": "Tea", "abstract": note},
            name="Late",
            document={"skills": [{"id": "a", "name": note}]},
            **{"notes.txt": note},
        ),
    )
    acme.owner.patch("policy", secrets="refuse")
    assert len(secrets.stored(superuser)) > 50
    file.write_bytes(download(acme.owner, "org/export", "POST", {}))
    with org_transaction(acme.org.id):
        delete_org(acme.operator)

    assert "hold a secret" in command("org", "import", file, "--secrets", "refuse").sentence
    report = command("org", "import", file, "--json").json

    assert any("were redacted" in warning for warning in report["warnings"])
    # A signed entry is kept as it was signed.
    assert secrets.stored(superuser, besides="orgs_journalentry") == []
    for soul in acme.owner.get("souls?limit=200")["results"]:
        assert acme.owner.get(f"souls/{soul['id']}/verify")["first_failure"] is None
    acme.owner.get("templates")
