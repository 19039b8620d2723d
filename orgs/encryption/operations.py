"""For migrations, which have no key: they change a column's type, and a job then encrypts it."""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models
from django.db.migrations.operations.base import Operation


class EncryptColumns(Operation):
    """All of a table's at once, so that it is rewritten once."""

    reversible = False

    def __init__(self, model_name: str, **fields: Any) -> None:
        self.model_name, self.fields = model_name, fields

    def describe(self) -> str:
        return f"Make columns of {self.model_name} encryptable"

    def state_forwards(self, app_label: str, state: Any) -> None:
        # Not an `AlterField` for each, which would build the related models again every time.
        state.models[app_label, self.model_name].fields.update(self.fields)
        state.reload_model(app_label, self.model_name, delay=True)

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any
    ) -> None:
        options = from_state.apps.get_model(app_label, self.model_name)._meta
        changes = [
            f'ALTER "{name}" DROP DEFAULT, ALTER "{name}" TYPE bytea '
            f"USING {_as_bytes(options.get_field(name), new)}"
            for name, new in self.fields.items()
        ]
        schema_editor.execute(f"ALTER TABLE {options.db_table} {', '.join(changes)}")


def add_digests(model_name: str, table: str, **fields: Any) -> Operation:
    """While their sources are still text. They are unkeyed until their rows are encrypted."""
    # Through a change of type, since row-level security hides every row from an UPDATE.
    added = ", ".join(f"ADD {name} uuid" for name in fields)
    filled = ", ".join(
        f"ALTER {name} TYPE uuid USING "
        f"left(encode(sha256(convert_to({field.source}, 'UTF8')), 'hex'), 32)::uuid, "
        f"ALTER {name} SET NOT NULL"
        for name, field in fields.items()
    )
    return migrations.SeparateDatabaseAndState(
        [migrations.RunSQL([f"ALTER TABLE {table} {added}", f"ALTER TABLE {table} {filled}"])],
        [migrations.AddField(model_name, name, field) for name, field in fields.items()],
    )


def _as_bytes(old: Any, new: Any) -> str:
    column = f'"{old.column}"'
    if isinstance(old, models.BinaryField):
        return f"CASE WHEN {column} = '' THEN {column} ELSE decode('01', 'hex') || {column} END"
    if isinstance(old, ArrayField | models.JSONField):
        column = f"to_jsonb({column})::text"
        if new.is_blank(blank := new.blank_value()):
            column = f"CASE WHEN {column} = '{blank}' THEN '' ELSE {column} END"
    return f"convert_to({column}, 'UTF8')"
