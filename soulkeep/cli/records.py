"""What the commands on the journal and on a soul's chain share."""

from pathlib import Path

from governance.schemas import PublicKey, SignedCheckpoint
from soulkeep.cli.output import report
from soulkeep.lib.documents import load_json, read_text

RECORD_COLUMNS = {"Seq": "seq", "Timestamp": "timestamp", "Action": "action"}


def read_checkpoint(path: Path | None) -> SignedCheckpoint | None:
    return SignedCheckpoint.parse(load_json(read_text(path, limit="body_bytes"))) if path else None


def show_public_key(public_key: str) -> None:
    report(PublicKey(public_key=public_key), f"The new public key is {public_key}")
