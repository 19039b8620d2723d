"""Reading encrypted columns as the superuser, in all orgs."""

from uuid import UUID

from orgs.encryption import keyring
from orgs.encryption.fields import EncryptedBytes, encrypted_fields


def opened(field, org_id, row_id, stored):
    """Its bytes. It raises if its key is destroyed, so that such a row cannot pass as gone."""
    if not stored or not stored.startswith(keyring.ENCRYPTED):
        return stored and stored[isinstance(field, EncryptedBytes) :]
    row = row_id.bytes if isinstance(row_id, UUID) else row_id.to_bytes(8)
    place = f"{field.model._meta.db_table}.{field.column}"
    return keyring.decrypt(org_id, stored, place.encode() + row)


def opened_rows(superuser, model):
    """As `all_rows` gives them."""
    table, fields = model._meta.db_table, encrypted_fields(model)
    others = [f'"{f.column}"' for f in model._meta.concrete_fields if f not in fields]
    own = [f'"{field.column}"' for field in (fields[0].row_field, *fields)]
    query = f"SELECT ROW({', '.join(others)})::text, org_id, {', '.join(own)} FROM {table}"
    for rest, org_id, row_id, *values in superuser.execute(query):
        shown = []
        for field, stored in zip(fields, values, strict=True):
            plain = opened(field, org_id, row_id, stored) or b""
            shown.append(
                f"\\x{plain.hex()}" if isinstance(field, EncryptedBytes) else plain.decode()
            )
        yield f"{table} {rest} {' '.join(shown)}"


def column(superuser, model, name):
    """Each row's value, by what tells the row from others."""
    field = model._meta.get_field(name)
    query = f'SELECT org_id, {field.row_field.column}, "{name}" FROM {model._meta.db_table}'
    found = {row[1]: opened(field, *row) for row in superuser.execute(query)}
    return {row_id: field.decode(plain) if plain else plain for row_id, plain in found.items()}


def decrypt_table(superuser, model):
    """Leave it as the migration leaves a release's rows."""
    table, fields = model._meta.db_table, encrypted_fields(model)
    own = ", ".join(f'"{field.column}"' for field in (fields[0].row_field, *fields))
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    for place, org_id, row_id, *values in list(
        superuser.execute(f"SELECT ctid, org_id, {own} FROM {table}")
    ):
        plain = [
            (value := opened(field, org_id, row_id, stored))
            and b"\x01" * isinstance(field, EncryptedBytes) + value
            for field, stored in zip(fields, values, strict=True)
        ]
        superuser.execute(f"UPDATE {table} SET {changes} WHERE ctid = %s", [*plain, place])
