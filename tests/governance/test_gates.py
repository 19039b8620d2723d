"""There is one way to insert a memory, one to change or delete it, and one to save a soul."""

import ast
import json
import re

import pytest
from django.apps import apps

from governance.erasure.participants import IMPERSONAL, PARTICIPANTS
from governance.schemas import PersonalData
from memory.models import Document, Memory
from memory.read_log import store_reads
from memory.selectors.spaces import open_own_view
from orgs.models import OrgForeignKey, Person, TenantModel
from orgs.services.keys import authenticate
from soulkeep.lib.prepared import insert
from souls.models import Soul
from tests.portability.files import download
from tests.shared import sources

# For each way past a model's guard, the only files that may take it.
ALLOWED = {
    "Memory.ungated": {
        "memory/write.py",
        *(
            f"memory/lifecycle/{part}.py"
            for part in ("changing", "deleting", "merging", "redacting")
        ),
    },
    "Soul.ungated": {"governance/changes.py"},
    # It encrypts rows again, and changes no value.
    "model._base_manager": {"memory/services/encrypting.py"},
    "insert_ungated": {"memory/write.py", "souls/services/birth.py", "soulkeep/lib/prepared.py"},
}
WRITES = {"create", "bulk_create", "get_or_create", "update_or_create", "delete", "update"}
RAW_WRITE = re.compile(
    r"(INSERT INTO|UPDATE|DELETE FROM)\s+(memory_memory|souls_soul)\b", re.IGNORECASE
)


def side_doors(path, source):
    for node in ast.walk(ast.parse(source)):
        used = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        if used.endswith(("ungated", "_base_manager", "_raw_delete")):
            if path not in ALLOWED.get(used, ()) and not is_declaration(node):
                yield used
        elif isinstance(node, ast.Constant) and RAW_WRITE.search(str(node.value)):
            yield "SQL"
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in WRITES:
            for model in (Memory, Soul):
                fields = {keyword.arg for keyword in node.keywords}
                is_open = node.func.attr == "update" and fields <= model.open_fields
                if ast.unparse(node).startswith(f"{model.__name__}.objects") and not is_open:
                    yield node.func.attr


def is_declaration(node):
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def test_no_code_goes_round_a_gate():
    code = sources()

    assert set().union(*ALLOWED.values()) <= code.keys()
    assert [
        (path, door) for path, source in code.items() for door in side_doors(path, source)
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        "Memory.objects.create(content='x')",
        "Memory.objects.filter(id=1).update(state='active')",
        "Memory.objects.all().delete()",
        "Soul.objects.filter(id=1).update(features=[])",
        "Memory.ungated.update(state='active')",
        "rows.model.ungated.delete()",
        "insert_ungated(memories)",
        "cursor.execute('UPDATE memory_memory SET state = 1')",
    ],
)
def test_a_fourth_way_is_noticed(source):
    assert list(side_doors("memory/services/new.py", source))


@pytest.mark.parametrize(
    "write",
    [
        lambda: Memory().save(),
        lambda: Memory(id=1).save(update_fields=["state"]),
        lambda: Memory(id=1).delete(),
        lambda: insert([Memory()]),
        lambda: Memory.objects.bulk_create([]),
        lambda: Document().passages.update(state="active"),
        lambda: Soul().save(),
        lambda: Soul.objects.all().delete(),
    ],
)
def test_a_way_that_reading_the_code_would_miss_fails_on_first_use(write):
    with pytest.raises(RuntimeError, match="only through its gate"):
        write()


def goes_with_a_person(model, seen=()):
    keys = [f for f in model._meta.concrete_fields if isinstance(f, OrgForeignKey)]
    parents = {key.related_model for key in keys if key.when_deleted == "cascade"} - {model, *seen}
    return model is Person or any(goes_with_a_person(parent, (*seen, model)) for parent in parents)


def test_every_table_takes_part_in_erasure_and_the_download_or_is_about_nobody():
    tables = [model for model in apps.get_models() if issubclass(model, TenantModel)]
    listed = [*{participant.model for participant in PARTICIPANTS}, *IMPERSONAL]

    assert sorted(map(str, listed)) == sorted(map(str, tables))
    assert [model for model in IMPERSONAL if goes_with_a_person(model)] == []
    assert [p.model for p in PARTICIPANTS if not (p.erased or goes_with_a_person(p.model))] == []


def test_the_download_has_rows_of_each_participant_that_it_claims(acme, soul, planted):
    agent = acme.service("org:*", members=True)
    agent.recall(soul, "tea", user_id=planted.ana.user_id)
    store_reads()
    acme.owner.post("openings", 200, user_id=planted.ana.user_id, reason="A request")
    view = open_own_view(authenticate(planted.ana.key))
    shown = [p for p in PARTICIPANTS if not isinstance(p.shown, str)]

    assert [p.model for p in shown if not list(p.shown.rows(view))] == []
    document = json.loads(download(planted.ana, "exports", "POST", {}))
    assert (
        document.keys()
        == {"person", *(p.shown.section for p in shown)}
        == PersonalData.model_fields.keys()
    )
