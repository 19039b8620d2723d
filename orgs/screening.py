"""The org's policy on secrets, applied by type: to an input's fields, and to a row's columns.

So a new field or column is covered by being declared.
"""

from functools import cache
from typing import Any, Self, TypeVar, cast, get_args

from django.db.models import Field, JSONField, Model, TextField

from orgs.encryption.fields import Derived
from orgs.models import Alias, Org, Scope
from orgs.policy import policy_of
from soulkeep.lib.credentials import findings_in, redacted
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import NOT_SCREENED, Input

Value = TypeVar("Value")

# These name someone or something, so redacting two would make them one.
_IDENTIFIERS = {"user_id", "email", "did", "foreign_id", "url", "scopes", "covered_by"}


class Screen:
    """Refuses, redacts or allows text that looks like a credential or a card number."""

    def __init__(self, action: str) -> None:
        self._action = action
        self.redactions = 0

    @classmethod
    def of(cls, org: Org) -> Self:
        return cls(policy_of(org).secrets)

    @classmethod
    def lenient(cls, org: Org) -> Self:
        """Redacts where the policy refuses: for what we once accepted, and nobody can reword."""
        return cls("allow" if policy_of(org).secrets == "allow" else "redact")

    def value(self, value: Value, field: str = "") -> Value:
        """Text, JSON or an `Input`, as it may be stored. `field` names it in a refusal."""
        return value if self._action == "allow" else cast(Value, self._screened(value, field))

    def changes_to(self, row: Model, prefix: str = "") -> dict[str, Any]:
        """The columns of a row that must be redacted, as they would then be."""
        held = {name: getattr(row, name) for name in text_columns(type(row))}
        return self._changes(held, prefix)

    def row(self, row: Model, prefix: str = "") -> bool:
        """Screen an unsaved row in place, and say whether that changed it."""
        changes = self.changes_to(row, prefix)
        for name, value in changes.items():
            setattr(row, name, value)
        return bool(changes)

    @property
    def warnings(self) -> list[str]:
        told = f"Texts that seemed to hold a secret, and were redacted: {self.redactions:,}."
        return [f"{told} To keep them, import it again with secrets allowed."] * bool(
            self.redactions
        )

    def _changes(self, held: dict[str, Any], prefix: str) -> dict[str, Any]:
        screened = {name: self.value(value, prefix + name) for name, value in held.items() if value}
        return {name: value for name, value in screened.items() if value != held[name]}

    def _screened(self, value: Any, field: str) -> Any:
        match value:
            case str():
                return self._text(value, field)
            case Input():
                given = _screened_fields(type(value)) & value.model_fields_set
                held = {name: getattr(value, name) for name in sorted(given)}
                is_path = field and not field.endswith(" ")
                changes = self._changes(held, f"{field}." if is_path else field)
                return value.model_copy(update=changes) if changes else value
            case dict():
                return {
                    self._screened(k, field): self._screened(v, field) for k, v in value.items()
                }
            case list():
                return [
                    self._screened(item, f"{field}[{place}]" if isinstance(item, Input) else field)
                    for place, item in enumerate(value)
                ]
        return value

    def _text(self, text: str, field: str) -> str:
        # Most labels are one short word, which no secret is.
        findings = [] if text.isalpha() and len(text) < 16 else findings_in(text)
        if not findings:
            return text
        if self._action == "refuse":
            kind = findings[0].kind
            raise Invalid.field(
                field, f"Seems to hold a secret ({kind}); the org's policy refuses it."
            )
        self.redactions += 1
        # Two conversations must stay two. So few digits of a digest fit a great many secrets.
        mark = sha256_hex(text)[:6] if field.endswith("conversation") else ""
        return redacted(text, findings) + mark


@cache
def _screened_fields(shape: type[Input]) -> frozenset[str]:
    def is_exempt(part: object) -> bool:
        return part is NOT_SCREENED or any(map(is_exempt, get_args(part)))

    return frozenset(
        name
        for name, field in shape.model_fields.items()
        if not any(map(is_exempt, [field.annotation, *field.metadata]))
    )


@cache
def text_columns(model: type[Model]) -> list[str]:
    def holds_text(field: "Field[Any, Any]") -> bool:
        field = getattr(field, "base_field", field)
        return isinstance(field, TextField | JSONField) and not (
            field.choices or isinstance(field, Derived)
        )

    if model is Scope:  # Its `name` is an identifier.
        return ["display_name"]
    fields = [] if model is Alias else model._meta.concrete_fields
    return [field.name for field in fields if holds_text(field) and field.name not in _IDENTIFIERS]
