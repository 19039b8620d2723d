"""Time and memory to verify a short chain and a very long one: `python -m benchmarks.verify`."""

from benchmarks.sandbox import sandbox  # isort: skip

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from django.db import connections
from django.db.models import Q
from django.utils import timezone

from orgs.access import Access
from orgs.selectors.orgs import choose_org
from orgs.selectors.records import seed_of
from orgs.services.records import lock_head
from orgs.signing import message_of, sign
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import canonical_json, sha256_hex
from soulkeep.lib.terminal import note, print_table
from souls.models import ChainEntry, TrustChain
from souls.selectors.souls import access_soul

SOUL = "Arrow"
LENGTHS = [10_000, 1_000_000]


def lengthen(access: Access, length: int) -> None:
    """Really signed and linked, but copied in at once: a write at a time would take hours."""
    with org_transaction(access.org.id):
        soul = access_soul(access, SOUL)
        chain = lock_head(TrustChain, Q(soul=soul))
    seed, tip = seed_of(chain.key), chain.tip
    entry = ChainEntry(org=access.org, chain=chain, actor_did=soul.did, action="memory.change")
    entry.public_key = chain.key.public_key
    columns = [field.attname for field in ChainEntry._meta.concrete_fields]
    with connections["admin"].cursor() as cursor:
        with cursor.copy(f"COPY souls_chainentry ({', '.join(columns)}) FROM STDIN") as copy:
            for seq in range(chain.length, length):
                entry.seq, entry.prev_hash, entry.timestamp = seq, tip, timezone.now()
                entry.payload_json = canonical_json({"id": f"{seq:036}", "pinned": True})
                entry.payload_hash = sha256_hex(entry.payload_json)
                message = message_of(entry)
                entry.signature, tip = sign(message, seed), sha256_hex(message)
                copy.write_row([getattr(entry, column) for column in columns])
        advance = "UPDATE souls_trustchain SET length = %s, tip = %s WHERE id = %s"
        cursor.execute(advance, [length, tip, chain.id])
        cursor.execute("ANALYZE souls_chainentry")


def verify(length: int) -> tuple[float, float]:
    """The command's seconds and peak megabytes."""
    command = [str(Path(sys.executable).with_name("soulkeep")), "soul", "verify", SOUL, "--json"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        verdict = json.loads("".join(process.stdout or []))
        *_, usage = os.wait4(process.pid, 0)
    if (verdict["valid"], verdict["length"]) != (True, length):
        raise SystemExit(f"The chain did not verify: {verdict}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    results = []
    with sandbox():
        access = Access.operator(choose_org(None))
        for length in LENGTHS:
            note(f"Signing {length:,} entries…")
            lengthen(access, length)
            note("Verifying…")
            results.append(verify(length))
    least = results[0][1]
    rows = [
        (f"{length:,}", f"{seconds:.1f}", f"{peak:.0f}", f"{peak / least:.2f}")
        for length, (seconds, peak) in zip(LENGTHS, results, strict=True)
    ]
    print_table(["Entries", "Seconds", "Peak MB", "Memory ratio"], rows, empty="")


if __name__ == "__main__":
    main()
