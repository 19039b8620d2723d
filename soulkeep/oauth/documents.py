"""Client ID metadata documents: a client whose id is the address of its own description."""

import asyncio
from contextlib import aclosing

import httpx2
from cachetools import TTLCache
from pydantic_core import from_json

from soulkeep.lib import outbound
from soulkeep.lib.errors import Invalid
from soulkeep.oauth.clients import LONGEST_ADDRESS, Client

MOST_BYTES, SECONDS = 16 * 1024, 5

# Only the event loop's thread touches it.
_fetched: TTLCache[str, Client] = TTLCache(maxsize=500, ttl=300)


async def described_client(client_id: str) -> Client:
    if client := _fetched.get(client_id):
        return client
    try:
        _check_address(client_id)
        async with asyncio.timeout(SECONDS):
            client = _read(client_id, await _fetch(client_id))
    except Invalid as fault:
        reason = fault.errors[0].message if fault.errors else fault.detail
        raise Invalid(f"The client's metadata document cannot be used. {reason}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        cause = outbound.cause_of(error)
        raise Invalid(f"The client's metadata document could not be fetched: {cause}.") from None
    _fetched[client_id] = client
    return client


def _check_address(client_id: str) -> None:
    has_dots = not {".", ".."}.isdisjoint(client_id.split("/"))
    if len(client_id) > LONGEST_ADDRESS or "#" in client_id or has_dots:
        raise Invalid("Its address is too long, or has a fragment or a dot for a folder.")
    if httpx2.URL(client_id).path == "/":
        raise Invalid("Its address needs a path.")


async def _fetch(url: str) -> bytes:
    """Whoever is asking chose the address, so it is guarded, and no redirect is followed."""
    address = await asyncio.to_thread(outbound.checked_address, url)
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    transport, body = outbound.async_transport(url), bytearray()
    async with httpx2.AsyncClient(transport=transport, trust_env=False) as http:
        request = outbound.pinned(http.build_request("GET", url, headers=headers), address)
        async with aclosing(await http.send(request, stream=True)) as response:
            if response.status_code != 200:
                raise Invalid(f"Its address answered {response.status_code}.")
            async for block in response.aiter_raw():
                body += block
                if len(body) > MOST_BYTES:
                    raise Invalid(f"It is over {MOST_BYTES:,} bytes.")
    return bytes(body)


def _read(client_id: str, body: bytes) -> Client:
    try:
        document = from_json(body)
        client = Client.model_validate(document)
    except ValueError:
        raise Invalid("It is not a client's metadata, in JSON.") from None
    if client.client_id != client_id:
        raise Invalid("Its client_id is not its own address.")
    others = document.get("token_endpoint_auth_methods_supported")
    methods = [
        client.token_endpoint_auth_method or "none",
        *(others if type(others) is list else []),
    ]
    if client.client_secret or "none" not in methods:
        raise Invalid("It must have no secret, and allow the token_endpoint_auth_method `none`.")
    client.check_redirects()
    return client
