"""Columns that are encrypted as they are saved, and decrypted as they are read.

SQL can select one, or ask whether it is blank or null; anything else is an error. A value is bound
to its table, column and row, so renaming either of the first two means encrypting it again.
"""

import hashlib
import hmac
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.core.exceptions import FieldError
from django.db import models
from django.db.models.expressions import Col
from django.db.models.lookups import IsNull, Lookup

from orgs.encryption import keyring
from orgs.encryption.keyring import ENCRYPTED, HEADER_BYTES, KeyDestroyed
from orgs.tenancy import current_org
from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import Unavailable

if TYPE_CHECKING:
    _Field = models.Field[Any, Any]
else:
    _Field = models.Field


class Altered(Unavailable):
    def __init__(self, column: str) -> None:
        super().__init__(f"A value in {column} was changed, or moved from another row.")


class Ciphertext(bytes):
    """A value as it is stored."""


class EncryptedCol(Col):
    def as_sql(self, compiler: Any, connection: Any) -> Any:
        """A name that no column has, so that sorting or computing fails, and says why."""
        return f'"{self.target.column} is encrypted"', []

    def stored(self, compiler: Any) -> str:
        return str(Col.as_sql(self, compiler, compiler.connection)[0])

    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        """After its row's id, which decrypting needs."""
        field: Any = self.target
        if _is_compared(field, compiler.query):
            raise FieldError(f"{field} is encrypted, so SQL cannot group or sort by it.")
        row, _ = compiler.compile(Col(self.alias, field.row_field))
        send = "uuid_send" if field.row_bytes == 16 else "int8send"
        return f"{send}({row}) || {self.stored(compiler)}", params


def _is_compared(field: Any, query: Any) -> bool:
    """Once selected, it could be named by its place, and no two of its values are equal."""
    terms = query.group_by if isinstance(query.group_by, tuple) else ()
    is_by_row = any(getattr(term, "target", None) == field.row_field for term in terms)
    is_grouped = (query.group_by is not None and not is_by_row) or (
        query.distinct and not query.distinct_fields
    )
    sorted_by = {str(term).removeprefix("-") for term in query.order_by}
    return not query.default_cols and (is_grouped or field.name in sorted_by)


class _IsNull(IsNull):
    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return f"{self.lhs.stored(compiler)} IS {'NULL' if self.rhs else 'NOT NULL'}", []


class _IsBlank(Lookup):  # type: ignore[type-arg]
    lookup_name, prepare_rhs = "exact", False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not self.lhs.target.is_blank(self.rhs):
            raise FieldError(f"{self.lhs.target} is encrypted, so SQL cannot compare it.")
        return f"{self.lhs.stored(compiler)} = ''", []


class EncryptedField(_Field):
    """Its model's `key_holder` says under which key. A blank value is stored as nothing."""

    def encode(self, value: Any) -> bytes:
        raise NotImplementedError

    def decode(self, plain: bytes) -> Any:
        raise NotImplementedError

    def decode_unencrypted(self, stored: bytes) -> Any:
        """As a migration left it, for `memory.services.encrypting` to reach."""
        return self.decode(stored)

    def blank_value(self) -> Any:
        return self.decode(b"")

    def is_blank(self, value: Any) -> bool:
        return not value and value == self.blank_value()

    def check_value(self, value: Any) -> None:
        """Raises ValueError for what PostgreSQL would refuse in a column that it could read."""
        if value is None and not self.null:
            raise ValueError(f"{self} cannot be null.")
        if value is not None:
            self.encode(value)
        if self.default in (list, dict) and not isinstance(value, self.default):
            raise ValueError(f"{self} has the wrong type.")

    @cached_property
    def row_field(self) -> Any:
        """What tells its row from others, and is known before the row is inserted."""
        options = self.model._meta
        if options.auto_field:
            return options.get_field("public_id")
        return next(field for field in options.pk_fields if field.name != "org")

    @cached_property
    def row_bytes(self) -> int:
        target = getattr(self.row_field, "target_field", self.row_field)
        return 16 if isinstance(target, models.UUIDField) else 8

    @cached_property
    def _place(self) -> bytes:
        return f"{self.model._meta.db_table}.{self.column}".encode()

    def context_of(self, row: UUID | int) -> bytes:
        return self._place + (row.bytes if isinstance(row, UUID) else row.to_bytes(8))

    def pre_save(self, model_instance: Any, add: bool) -> Ciphertext | None:
        if (value := getattr(model_instance, self.attname)) is None:
            return None
        if self.is_blank(value):
            return Ciphertext()
        row = getattr(model_instance, self.row_field.attname)
        row = self.row_field.to_python(row) if isinstance(row, str) else row
        holder, context = model_instance.key_holder, self.context_of(row)
        return Ciphertext(keyring.encrypt(current_org(), holder, self.encode(value), context))

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        return value if hasattr(value, "as_sql") else self.get_db_prep_value(value, connection)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        if value is None or isinstance(value, Ciphertext):
            return value if value is None else bytes(value)
        if self.is_blank(value):
            return b""
        raise FieldError(f"{self} is encrypted, and so is saved only with its row.")

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        if value is None:
            return None
        if len(value) == self.row_bytes:
            return self.blank_value()
        return self._read(value, partial(keyring.cipher_for, current_org()))

    def get_db_converters(self, connection: Any) -> Any:
        """For one query, which then looks each key up once."""
        cipher_for = cache(lambda header: keyring.cipher_for(current_org(), header))
        return [lambda value, *_: None if value is None else self._read(value, cipher_for)]

    def read_all(self, values: Iterable[bytes]) -> Iterator[Any]:
        """Values that were selected by hand, each after its row's id."""
        return map(*self.get_db_converters(None), values)

    def _read(self, value: bytes, cipher_for: Callable[[bytes], AESGCM]) -> Any:
        row, stored = value[: self.row_bytes], value[self.row_bytes :]
        if not stored.startswith(ENCRYPTED):
            return self.decode_unencrypted(stored) if stored else self.blank_value()
        try:
            cipher = cipher_for(stored[:HEADER_BYTES])
            return self.decode(keyring.decrypt_with(cipher, stored, self._place + row))
        except KeyDestroyed:  # A restored backup has such rows, until they are erased again.
            return None if self.null else self.blank_value()
        except BrokenSeal:
            raise Altered(self._place.decode()) from None

    def get_internal_type(self) -> str:
        return "BinaryField"

    def db_parameters(self, connection: Any) -> Any:
        return {"type": "bytea", "check": None}

    def get_col(self, alias: Any, output_field: Any = None) -> EncryptedCol:
        return EncryptedCol(alias, self)

    def get_lookup(self, lookup_name: str) -> Any:
        return {"exact": _IsBlank, "isnull": _IsNull}.get(lookup_name)

    def get_transform(self, lookup_name: str) -> Any:
        return None


class EncryptedText(EncryptedField, models.TextField):  # type: ignore[type-arg]
    if TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any) -> str: ...  # type: ignore[override]

    def encode(self, value: str) -> bytes:
        return value.encode()

    def decode(self, plain: bytes) -> str:
        return plain.decode()


class EncryptedJSON(EncryptedField, models.JSONField):
    """Only an empty default counts as blank."""

    def encode(self, value: Any) -> bytes:
        return json.dumps(
            value, ensure_ascii=False, allow_nan=False, separators=(",", ":")
        ).encode()

    def decode(self, plain: bytes) -> Any:
        return json.loads(plain)

    def blank_value(self) -> Any:
        return [] if self.default is list else {}

    def is_blank(self, value: Any) -> bool:
        return self.default in (list, dict) and super().is_blank(value)


class EncryptedBytes(EncryptedField, models.BinaryField):  # type: ignore[type-arg]
    def encode(self, value: bytes | memoryview) -> bytes:
        return bytes(value)

    def decode(self, plain: bytes) -> bytes:
        return plain

    def decode_unencrypted(self, stored: bytes) -> bytes:
        """Bytes can begin with anything, so their migration put another before them."""
        return stored[1:]


class Derived(_Field):
    """What SQL needs to know of an encrypted field, worked out whenever that is saved."""

    also_follows: tuple[str, ...] = ()

    def __init__(self, source: str, **options: Any) -> None:
        self.source = source
        super().__init__(**options)

    def derive(self, row: Any, value: Any) -> Any:
        raise NotImplementedError

    def deconstruct(self) -> Any:
        name, path, _, options = super().deconstruct()
        return name, path, [self.source], options

    def pre_save(self, model_instance: Any, add: bool) -> Any:
        value = self.derive(model_instance, getattr(model_instance, self.source))
        setattr(model_instance, self.attname, value)
        return value


class KeyedDigest(Derived, models.UUIDField):  # type: ignore[type-arg]
    """So that SQL can find equal values within the row's `space`."""

    also_follows = ("space", "space_id")

    def derive(self, row: Any, value: str) -> UUID:
        return keyed_digest(row.space, value)


def keyed_digest(space: Any, text: str) -> UUID:
    key = keyring.key_for(space.org_id, space.key_holder).lasting(b"digests")
    return UUID(bytes=hmac.digest(key, text.encode(), "sha256")[:16])


def digests_of(texts: Iterable[str], spaces: Iterable[Any]) -> list[UUID]:
    """All that a `KeyedDigest` of these can be there; unkeyed, in a row not yet encrypted."""
    texts = list(texts)
    found = [UUID(bytes=hashlib.sha256(text.encode()).digest()[:16]) for text in texts]
    for space in spaces:
        with suppress(KeyDestroyed):
            found += [keyed_digest(space, text) for text in texts]
    return found


def encrypted_fields(model: type[models.Model]) -> list[EncryptedField]:
    return [field for field in model._meta.concrete_fields if isinstance(field, EncryptedField)]


def derived_fields(model: type[models.Model]) -> list[Derived]:
    return [field for field in model._meta.concrete_fields if isinstance(field, Derived)]
