"""Sealing again, under the current master key, all that the previous one sealed.

Each row is its own transaction, so this can run beside a busy server, and be cut short anywhere.
"""

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Literal, NamedTuple
from uuid import UUID

from allauth.mfa.models import Authenticator
from django.db import transaction
from django.db.models import Model

from orgs.encryption import lifecycle, store
from orgs.models import Org
from orgs.tenancy import org_transaction
from soulkeep.console.signin.adapters import SECOND_FACTORS
from soulkeep.lib.crypto import BrokenSeal, Subkey, master_key, reseal
from soulkeep.lib.progress import counted
from soulkeep.portability.sealed import COLUMNS

Outcome = Literal["resealed", "current", "unreadable"]
Transaction = Callable[[], AbstractContextManager[None]]


def _binary(sealed: bytes, key: Subkey) -> bytes:
    return reseal(bytes(sealed), key)


def _second_factor(data: dict[str, Any], key: Subkey) -> dict[str, Any]:
    """allauth keeps a TOTP secret, or the seed of the recovery codes, as text in JSON."""
    sealed = {"secret", "seed"} & data.keys()
    return data | {name: b64encode(reseal(b64decode(data[name]), key)).decode() for name in sealed}


class Column(NamedTuple):
    model: type[Model]
    name: str
    purpose: str
    resealed: Callable[[Any, Subkey], Any] = _binary


OF_EACH_ORG = [Column(*column) for column in COLUMNS]
GLOBAL = [Column(Authenticator, "data", SECOND_FACTORS, _second_factor)]


def reseal_everything() -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    for column in GLOBAL:
        outcomes += _reseal_column(column, transaction.atomic)
    orgs = list(Org.objects.order_by("id"))
    for org_id in {*store.orgs()} - {org.id for org in orgs}:
        _rewrap(org_id)  # A restore took it out of the database, and an import may bring it back.
    for org in orgs:
        outcomes[_rewrap(org.id)] += 1
        for column in OF_EACH_ORG:
            outcomes += _reseal_column(column, partial(org_transaction, org.id))
    return outcomes


def _rewrap(org_id: UUID) -> Outcome:
    try:
        return "resealed" if lifecycle.rewrap(org_id) else "current"
    except BrokenSeal:
        return "unreadable"


def _reseal_column(column: Column, opened: Transaction) -> Counter[Outcome]:
    with opened():
        rows = column.model._default_manager.exclude(**{f"{column.name}__isnull": True})
        pks = list(rows.values_list("pk", flat=True))
    outcomes: Counter[Outcome] = Counter()
    for pk in counted(pks, f"Resealing {column.purpose}", len(pks)):
        with opened():
            outcomes[_reseal_row(column, pk)] += 1
    return outcomes


def _reseal_row(column: Column, pk: object) -> Outcome:
    row = column.model._default_manager.filter(pk=pk)
    old = row.select_for_update(no_key=True).values_list(column.name, flat=True).first()
    if old is None:
        return "current"
    try:
        new = column.resealed(old, master_key(column.purpose))
    except BrokenSeal:
        return "unreadable"
    if new == old:
        return "current"
    row.update(**{column.name: new})
    return "resealed"
