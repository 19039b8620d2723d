"""Archives on Arweave, and anchored checkpoints. `make stores` runs these."""

import json
import random
import secrets
from base64 import b64decode
from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from io import BytesIO

import pytest
from django.utils import timezone

from governance.services.checkpoints import make_scheduled_checkpoint
from soulkeep.lib.arweave import gateway
from soulkeep.lib.arweave.transactions import LARGEST_CHUNK, encode, tree_of
from soulkeep.lib.errors import Unavailable
from tests.console.visitor import Visitor
from tests.environments import run
from tests.portability import stores
from tests.portability.files import path_of

pytestmark = pytest.mark.stores

# What Arweave's own client makes of each file, since arlocal does not check a chunk's path.
THEIR_TREES = """
require("arweave");
const {generateTransactionChunks} = require("arweave/node/lib/merkle");
const text = (bytes) => Buffer.from(bytes).toString("base64url");
Promise.all(process.argv.slice(1).map(async (path) => {
  const tree = await generateTransactionChunks(require("fs").readFileSync(path));
  return [text(tree.data_root), tree.proofs.map((each) => [each.offset, text(each.proof)])];
})).then((trees) => console.log(JSON.stringify(trees)));
"""


@pytest.fixture(scope="module")
def arlocal(tmp_path_factory):
    with stores.arlocal(tmp_path_factory.mktemp("arlocal")) as started:
        yield started


@pytest.fixture
def arweave(arlocal, settings, names):
    arlocal.use(settings, names)
    return arlocal


@pytest.fixture
def stamper(tmp_path, settings, names):
    with stores.time_stamper(tmp_path) as started:
        started.use(settings, names)
        settings.ANCHOR = "timestamp"
        yield started


@pytest.fixture(params=["arweave", "timestamp"])
def settle(request, settings):
    """Sets anchoring up, and gives the function that makes what was anchored final."""
    settings.ANCHOR = request.param
    if request.param == "arweave":
        started = request.getfixturevalue("arweave")
        return lambda: started.get("mine")
    request.getfixturevalue("stamper")
    return lambda: None


def test_data_is_cut_and_proved_as_arweaves_own_client_does(tmp_path):
    sizes = [1, LARGEST_CHUNK, LARGEST_CHUNK + 1, 2 * LARGEST_CHUNK, 4 * LARGEST_CHUNK + 40_001]
    contents = {tmp_path / str(size): random.Random(size).randbytes(size) for size in sizes}
    for path, content in contents.items():
        path.write_bytes(content)

    theirs = run("node", "-e", THEIR_TREES, *contents, cwd=stores.arlocal_modules().parent)

    assert json.loads(theirs) == [
        [encode(tree.root), [[chunk.end - 1, encode(chunk.path)] for chunk in tree.chunks]]
        for tree in (tree_of(BytesIO(content)) for content in contents.values())
    ]


def test_a_large_file_goes_in_chunks(arweave):
    content = secrets.token_bytes(3 * LARGEST_CHUNK + 5)

    reference = gateway.store(BytesIO(content))

    assert gateway.fetch(reference, len(content)).read() == content
    assert (gateway.has(reference), gateway.has("A" * 43)) == (True, False)
    with pytest.raises(Unavailable, match="cannot be read"):
        gateway.fetch(reference, len(content) - 1)


def test_only_ciphertext_goes_to_arweave_and_its_keys_erase_it(
    acme, soul, arweave, command, superuser
):
    acme.service().remember(soul, "A quokka", user_id="zoltan")
    [made] = command("soul", "archive", "Aria", "-t", "arweave", "--json").json
    arweave.get("mine")
    held, told = arweave.get(made["reference"]).content, arweave.get(f"tx/{made['reference']}")
    assert len(held) == made["size"]
    assert [word for word in (b"quokka", b"zoltan", b"soul.json", b"Aria") if word in held] == []
    assert len(told.json()["tags"]) == 2
    assert acme.owner.get(f"{soul}/archives")["results"][0]["is_available"]
    acme.owner.delete(soul)

    soul = path_of(acme.owner.post(f"archives/{made['id']}/restore"))

    assert acme.service().contents(soul, "user_id=zoltan") == {"A quokka"}
    [(keys,)] = superuser.execute("SELECT wrapped_keys FROM portability_archive")
    assert not acme.owner.delete(f"archives/{made['id']}", 200)["is_removed"]
    superuser.execute("UPDATE portability_archive SET wrapped_keys = %s, revoked_at = NULL", [keys])
    assert arweave.get(made["reference"]).content == held
    assert "key was destroyed" in acme.owner.get(f"archives/{made['id']}/file", 409)["detail"]


@pytest.mark.parametrize(
    ("setting", "value", "told"),
    [
        ("ARWEAVE_PRICE_LIMIT", Decimal("0.000001"), "over SOULKEEP_ARWEAVE_PRICE_LIMIT"),
        ("ARWEAVE_WALLET", '{"kty": "RSA"}', "SOULKEEP_ARWEAVE_WALLET must be"),
        ("ARWEAVE_WALLET", None, "SOULKEEP_ARWEAVE_WALLET must be"),
        ("ARWEAVE_WALLET", "empty", "check that the wallet has 0.000"),
        ("ALLOWED_NETWORKS", [], "SOULKEEP_ARWEAVE_URL: Leads to a private address"),
    ],
)
def test_a_refusal_names_its_cause_and_costs_nothing(
    acme, soul, arweave, command, settings, setting, value, told
):
    setattr(settings, setting, stores.Arlocal(0).wallet if value == "empty" else value)
    balance = arweave.get(f"wallet/{arweave.address}/balance").text

    assert told in command("soul", "archive", "Aria", "-t", "arweave").sentence

    assert arweave.get(f"wallet/{arweave.address}/balance").text == balance
    assert acme.owner.get("archives")["results"] == []


def test_verify_checks_a_checkpoints_anchor(acme, soul, settle, command, tmp_path, settings):
    began = timezone.now() - timedelta(seconds=1)
    checkpoint, other = (command("org", "checkpoint", "--anchor").json for _ in range(2))
    at_first = acme.owner.post("journal/verify", 200, checkpoint=checkpoint)["anchor"]["status"]
    assert at_first == ("pending" if settings.ANCHOR == "arweave" else "confirmed")
    settle()

    for path in ("journal", soul):
        verdict = acme.owner.post(f"{path}/verify", 200, checkpoint=checkpoint)
        assert (verdict["valid"], verdict["anchor"]["status"]) == (True, "confirmed")
        assert began <= datetime.fromisoformat(verdict["anchor"]["anchored_at"])
        swapped = checkpoint | {"anchor": other["anchor"]}
        verdict = acme.owner.post(f"{path}/verify", 200, checkpoint=swapped)
        assert (verdict["valid"], verdict["anchor"]["status"]) == (False, "invalid")
    for content, code in [(checkpoint, 0), (swapped, 1)]:
        (tmp_path / "kept.json").write_text(json.dumps(content))
        outcome = command("org", "verify", "--checkpoint", tmp_path / "kept.json")
        assert (outcome.code, "Anchored with" in outcome.out) == (code, not code)


def test_the_blockchain_tier_anchors_an_archives_digest(
    acme, soul, settle, command, settings, superuser, time_machine
):
    acme.owner.remember(soul, "A quokka")
    [made] = command("soul", "archive", "Aria", "-t", "blockchain", "--json").json
    settle()

    [checkpoint] = acme.owner.get("checkpoints")["results"]
    held = settings.ARCHIVE_DIR / str(acme.org.id) / f"{made['reference']}.archive"
    assert checkpoint["id"] == made["checkpoint_id"]
    assert json.loads(checkpoint["statement"])["archive"] == sha256(held.read_bytes()).hexdigest()
    assert acme.owner.get(f"{soul}/verify")["anchor"]["status"] == "confirmed"
    assert acme.owner.post(f"archives/{made['id']}/restore", copy=True)["imported"]
    time_machine.move_to(timezone.now() + timedelta(days=91))
    acme.owner.post("checkpoints")
    assert checkpoint in acme.owner.get("checkpoints")["results"]


def test_a_stamp_holds_only_a_digest_and_openssl_accepts_it(acme, stamper):
    checkpoint = acme.owner.post("checkpoints?anchor=true")

    [query] = stamper.queries
    assert sha256(checkpoint["statement"].encode()).digest() in query
    assert len(query) < 100
    (stamper.folder / "statement").write_text(checkpoint["statement"])
    (stamper.folder / "stamp").write_bytes(b64decode(checkpoint["anchor"]["proof"]))
    checking = ["-data", "statement", "-in", "stamp", "-CAfile", "root.pem"]
    assert "Verification: OK" in stamper.openssl("ts", "-verify", *checking)


def test_a_stamp_from_an_unknown_service_or_of_garbage_is_invalid(acme, stamper, settings):
    checkpoint = acme.owner.post("checkpoints?anchor=true")
    stamp = checkpoint["anchor"]["proof"]
    for proof in ("é", "A", "AAAA", stamp[:200], stamp[:-12] + "A" * 12):
        damaged = checkpoint | {"anchor": {"service": "timestamp", "proof": proof}}
        assert not acme.owner.post("journal/verify", 200, checkpoint=damaged)["valid"]
    (folder := stamper.folder / "another").mkdir()

    settings.TIMESTAMP_ROOTS = stores.TimeStamper(folder).roots

    assert not acme.owner.post("journal/verify", 200, checkpoint=checkpoint)["valid"]
    assert "no stamp that verifies" in acme.owner.post("checkpoints?anchor=true", 503)["detail"]


def test_an_anchor_that_cannot_be_checked_stops_only_whoever_asked(acme, arweave, settings):
    settings.ANCHOR = "arweave"
    checkpoint = acme.owner.post("checkpoints?anchor=true")
    unknown = checkpoint | {"anchor": {"service": "arweave", "proof": "A" * 43}}
    assert "does not have" in acme.owner.post("journal/verify", 409, checkpoint=unknown)["detail"]

    settings.ARWEAVE_URL = None

    verdict = acme.owner.get("journal/verify")
    assert (verdict["valid"], verdict["anchor"]["status"]) == (True, "unchecked")
    assert "ARWEAVE_URL" in acme.owner.post("journal/verify", 503, checkpoint=checkpoint)["detail"]


def test_the_daily_checkpoint_outlasts_a_service_that_is_down(
    acme, soul, stamper, command, settings
):
    stamper.is_down = True
    with pytest.raises(Unavailable, match="it answered 503"):
        make_scheduled_checkpoint(acme.operator, acme.org.id)
    assert "503" in command("soul", "archive", "Aria", "-t", "blockchain").sentence
    assert list((settings.ARCHIVE_DIR / str(acme.org.id)).iterdir()) == []
    [made] = acme.owner.get("checkpoints")["results"]
    stamper.is_down = False

    make_scheduled_checkpoint(acme.operator, acme.org.id)

    [anchored] = acme.owner.get("checkpoints")["results"]
    assert (made["anchor"], anchored["id"]) == (None, made["id"])
    assert acme.owner.get("journal/verify")["anchor"]["status"] == "confirmed"


def test_only_an_admin_anchors_and_only_where_it_is_set_up(acme, stamper, settings):
    auditor = acme.member("ana", role="auditor")
    auditor.post("checkpoints")
    auditor.post("checkpoints?anchor=true", 403)
    Visitor(acme.owner, acme).post("proof/checkpoint/", value="anchor")
    assert len(stamper.queries) == 1

    settings.ANCHOR = None

    assert "SOULKEEP_ANCHOR" in acme.owner.post("checkpoints?anchor=true", 400)["detail"]
