from uuid import uuid4

from soulkeep.lib.crypto import sha256_hex


def new_did(name: str) -> str:
    """A DID as Soul Protocol makes them: the name, then six random hex digits."""
    slug = name.strip().lower().replace(" ", "-")
    return f"did:soul:{slug}-{sha256_hex(name + str(uuid4()))[:6]}"
