"""Rotating an org's data keys beside running servers, and how far its rows have followed."""

from datetime import datetime
from typing import Literal

from memory.services.encrypting import progress, request_encryption
from orgs.access import Access
from orgs.encryption import lifecycle, merging
from orgs.encryption.keyring import KeyDestroyed
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.schemas import Output


class Status(Output):
    org: str
    state: Literal["encrypted", "encrypting", "failed"]
    summary: str
    keys: int
    rotated_at: datetime


def rotate(access: Access) -> int:
    """If it is cut short, everything still opens, and it can be run again."""
    access.require_admin("rotate the org's data keys")
    rotated = lifecycle.rotate(access.org.id)
    with org_transaction(access.org.id):
        request_encryption(access)
        journal(access, "org.keys_rotated", {"keys": rotated})
    return rotated


def status(access: Access) -> Status:
    records = merging.in_store(access.org.id)
    if not (versions := records[access.org.id].versions):
        raise KeyDestroyed
    known = {
        "org": access.org.slug,
        "keys": sum(bool(record.versions) for record in records.values()),
        "rotated_at": versions[-1].created_at,
    }
    if (left := progress(access)) is None:
        return Status(state="encrypted", summary="Encrypted", **known)
    how_far = f"{left.tables_done} of {left.tables} tables, {left.rows_rewritten:,} rows rewritten"
    if left.has_failed:
        return Status(state="failed", summary=f"Failed at {how_far}", **known)
    return Status(state="encrypting", summary=f"Under way: {how_far}", **known)
