"""Telling OAuth clients apart. A client's name is only its own claim, so addresses decide."""

from urllib.parse import urlsplit

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
LOCAL = "localhost"


def is_document(client_id: str) -> bool:
    """Whether the id is the address of the client's metadata document."""
    return client_id.startswith("https://")


def place_of(address: str) -> str:
    """A host; `localhost` for the member's own computer; or an app's scheme, such as `cursor:`."""
    parts = urlsplit(address)
    if parts.scheme not in {"http", "https"}:
        return f"{parts.scheme}:"
    return LOCAL if parts.hostname in LOOPBACK else parts.hostname or ""


def names_of_client(client_id: str, redirect_uri: str) -> set[str]:
    """Each entry of a policy's list that would admit it."""
    names = {client_id, place_of(redirect_uri)}
    return names | {place_of(client_id)} if is_document(client_id) else names
