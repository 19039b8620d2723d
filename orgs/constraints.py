"""The SQL that keeps orgs apart, as constraints, so that migrations carry it."""

from typing import Any

from django.db.models import BaseConstraint, Model

from orgs.tenancy import ORG_SETTING

POLICY_NAME = "one_org"


class DeferredConstraint(BaseConstraint):
    """Runs at the end of its migration, when every table and column that it names exists."""

    def statements(self, model: type[Model]) -> list[str]:
        raise NotImplementedError

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        schema_editor.deferred_sql.extend(self.statements(model))

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        self.create_sql(model, schema_editor)

    def validate(self, *args: Any, **kwargs: Any) -> None:
        """Only the database can check these."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseConstraint) and self.deconstruct() == other.deconstruct()


class OrgPolicy(DeferredConstraint):
    """Forced row-level security: only the rows of the transaction's org exist."""

    def statements(self, model: type[Model]) -> list[str]:
        table = model._meta.db_table
        # With no org the setting is missing or empty, and either way the query raises.
        # The subquery has it read once for each statement, not once for each row.
        same_org = f"org_id = (SELECT current_setting('{ORG_SETTING}')::uuid)"
        return [
            f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            f"DROP POLICY IF EXISTS {POLICY_NAME} ON {table}",
            f"CREATE POLICY {POLICY_NAME} ON {table} USING ({same_org}) WITH CHECK ({same_org})",
        ]

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return f"DROP POLICY {POLICY_NAME} ON {model._meta.db_table}"


class SameOrgReference(DeferredConstraint):
    """A foreign key over (org, id). Key checks skip policies, so id alone could cross orgs."""

    def __init__(self, *, name: str, field: str, when_deleted: str) -> None:
        super().__init__(name=name)
        self.field = field
        self.when_deleted = when_deleted

    def statements(self, model: type[Model]) -> list[str]:
        field: Any = model._meta.get_field(self.field)
        action = {
            "cascade": "CASCADE",
            "protect": "NO ACTION",
            "clear": f"SET NULL ({field.column})",
        }[self.when_deleted]
        return [
            f"ALTER TABLE {model._meta.db_table} ADD CONSTRAINT {self.name} "
            f"FOREIGN KEY (org_id, {field.column}) "
            f"REFERENCES {field.related_model._meta.db_table} (org_id, id) ON DELETE {action}"
        ]

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return f"ALTER TABLE {model._meta.db_table} DROP CONSTRAINT {self.name}"

    def deconstruct(self) -> Any:
        path, args, kwargs = super().deconstruct()
        return path, args, {**kwargs, "field": self.field, "when_deleted": self.when_deleted}
