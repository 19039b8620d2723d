"""Requests to addresses that a tenant chose, which must not reach the server's own network."""

import socket
from collections.abc import Mapping
from contextlib import closing
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from ssl import SSLContext

import httpx2
from django.conf import settings

from soulkeep.lib.errors import Invalid

TIMEOUT_SECONDS = 10
_NAT64 = ip_network("64:ff9b::/96")


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def checked_address(url: str) -> str:
    """An IP address for `url`, if every one that it has is public or allowed by the operator."""
    try:
        parsed = httpx2.URL(url)
        if parsed.scheme not in {"http", "https"} or not parsed.host or parsed.userinfo:
            raise Invalid.field("url", "Must be an http or https address, with no password in it.")
        addresses = [ip_address(found) for found in resolve(parsed.raw_host.decode())]
    except (httpx2.InvalidURL, OSError, ValueError):
        raise Invalid.field("url", "Its host cannot be found.") from None
    if not all(map(_is_allowed, addresses)):
        raise Invalid.field(
            "url", "Leads to a private address, which needs SOULKEEP_ALLOWED_NETWORKS."
        )
    return str(min(addresses, key=lambda address: address.version))


@cache
def trust() -> SSLContext:
    """Made once, as loading the system's certificates takes longer than most requests."""
    return httpx2.create_ssl_context()


def pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    """Send it to the address that was checked: asking for the name again could get another."""
    request.extensions = {**request.extensions, "sni_hostname": request.url.raw_host.decode()}
    request.url = request.url.copy_with(host=address)  # Its Host header keeps the name.
    return request


def post(url: str, body: bytes, headers: Mapping[str, str]) -> int:
    """The answer's status. Redirects are not followed, and the answer's body is not read."""
    address = checked_address(url)
    with httpx2.Client(verify=trust(), timeout=TIMEOUT_SECONDS, trust_env=False) as client:
        request = client.build_request("POST", url, content=body, headers=headers)
        with closing(client.send(pinned(request, address), stream=True)) as response:
            return response.status_code


def _is_allowed(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in settings.ALLOWED_NETWORKS):
        return True
    return address.is_global and not (address.is_multicast or address.is_reserved)
