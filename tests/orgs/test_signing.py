import json
from base64 import b64decode
from datetime import datetime

import pytest
from nacl.signing import VerifyKey

from governance.selectors.verification import verify_org
from orgs import signing
from soulkeep.lib.crypto import sha256_hex
from souls.models import ChainEntry
from tests.shared import shared_file


def test_entries_are_signed_and_linked_exactly_as_the_soul_tool_does():
    chain = json.loads(
        shared_file("fixtures/reference/lived-in-dir/trust_chain/chain.json").read_text()
    )
    link = signing.GENESIS_HASH

    for fields in chain["entries"]:
        del fields["algorithm"]
        entry = ChainEntry(**fields | {"timestamp": datetime.fromisoformat(fields["timestamp"])})
        message = signing.message_of(entry)

        VerifyKey(b64decode(entry.public_key)).verify(message.encode(), b64decode(entry.signature))
        assert entry.prev_hash == link
        link = sha256_hex(message)


def test_a_whole_second_has_no_fraction():
    entry = ChainEntry(seq=0, timestamp=datetime.fromisoformat("2026-03-01T10:00:00+01:00"))

    assert entry.signed_fields()["timestamp"] == "2026-03-01T09:00:00Z"


@pytest.mark.parametrize(
    "change",
    [
        "actor = 'someone'",
        "action = 'org.other'",
        "scope = '{org:hr}'",
        "causation_id = id",
        "correlation_id = id",
        "id = gen_random_uuid()",
        "timestamp = timestamp - interval '1 day'",
        "payload_json = '{}'",
    ],
)
def test_the_journal_covers_every_field(acme, superuser, change):
    assert verify_org(acme.operator).valid

    superuser.execute(f"UPDATE orgs_journalentry SET {change} WHERE seq = 2")

    assert acme.owner.get("journal/verify")["first_failure"]["seq"] == 2
