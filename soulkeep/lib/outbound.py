"""Requests to other services, through the operator's proxy and trusting their certificates.

An address that a tenant chose must not reach the server's own network, so it is checked and pinned.
"""

import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from ssl import SSLCertVerificationError, SSLContext
from typing import cast
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import httpx2
from django.conf import settings
from django.utils import timezone

from soulkeep.lib.errors import Invalid

TIMEOUT_SECONDS = 10
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=1), timedelta(days=1)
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


def client(url: str, seconds: float) -> httpx2.Client:
    """For the host of `url`. Its proxy is chosen by that name, before any request is pinned."""
    transport = httpx2.HTTPTransport(verify=trust(), proxy=proxy_for(url))
    return httpx2.Client(transport=transport, timeout=seconds, trust_env=False)


def async_transport(url: str) -> httpx2.AsyncHTTPTransport:
    """As `client`, but bare: it has no cookies to mix up, and no time limit of its own."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
    return httpx2.AsyncHTTPTransport(verify=trust(), proxy=proxy_for(url), limits=limits)


class GuardedTransport(httpx2.AsyncBaseTransport):
    """For a library's own client, to a tenant's address: pinned, and with each answer bounded."""

    def __init__(self, url: str, most_bytes: int) -> None:
        self._host, self._address = httpx2.URL(url).host, checked_address(url)
        self._inner, self._most_bytes = async_transport(url), most_bytes

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.host != self._host:
            raise httpx2.ConnectError("It is not the host that was checked.")
        headers = httpx2.Headers(request.headers)
        headers["Accept-Encoding"] = "identity"
        sent = httpx2.Request(
            request.method,
            request.url,
            headers=headers,
            stream=request.stream,
            extensions=request.extensions,
        )
        response = await self._inner.handle_async_request(pinned(sent, self._address))
        response.headers.pop("content-encoding", None)  # Unpacked, it would have no bound.
        response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream), self._most_bytes)
        return response

    async def aclose(self) -> None:
        await self._inner.aclose()


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, most_bytes: int) -> None:
        self._stream, self._left = stream, most_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for block in self._stream:
            self._left -= len(block)
            if self._left < 0:
                raise httpx2.ReadError("The answer is too long.")
            yield block

    async def aclose(self) -> None:
        await self._stream.aclose()


def post(url: str, body: bytes, headers: Mapping[str, str]) -> httpx2.Response:
    """To a tenant's address. Redirects are not followed, and the answer's body is not read."""
    address = checked_address(url)
    with client(url, TIMEOUT_SECONDS) as sender:
        request = sender.build_request("POST", url, content=body, headers=headers)
        with closing(sender.send(pinned(request, address), stream=True)) as response:
            return response


def joined(url: str, path: str) -> str:
    """`path` under `url`, whose query, such as Azure's `?api-version=`, stays at the end."""
    base = urlsplit(url)
    return base._replace(path=f"{base.path.rstrip('/')}/{path}").geturl()


def retry_after(response: httpx2.Response) -> timedelta | None:
    """How long it asks us to wait, in seconds or until a date, brought within reason."""
    told = response.headers.get("retry-after", "")
    try:
        wait = timedelta(seconds=min(float(told), LONGEST_WAIT.total_seconds()))
    except (OverflowError, ValueError):
        try:
            until = parsedate_to_datetime(told)
        except (OverflowError, ValueError):
            return None
        wait = until.replace(tzinfo=until.tzinfo or UTC) - timezone.now()
    return min(max(wait, SHORTEST_WAIT), LONGEST_WAIT)


def cause_of(error: BaseException) -> str:
    """Its kind, since its own words may quote what was sent; or the setting that mends it."""
    if isinstance(error, httpx2.ProxyError):
        return "the proxy in HTTPS_PROXY refused to connect"
    link: BaseException | None = error
    while link and not isinstance(link, SSLCertVerificationError):
        link = link.__cause__ or link.__context__
    if link:
        return "its certificate is not trusted; a private authority goes in SSL_CERT_FILE"
    return type(error).__name__


def proxy_for(url: str) -> str | None:
    parsed, proxies = httpx2.URL(url), getproxies_environment()
    proxy = proxies.get(parsed.scheme) or proxies.get("all")
    exempt = proxies.get("no", "").lower().replace(",", " ").split()
    if not proxy or any(_is_named_by(entry, parsed) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_named_by(entry: str, url: httpx2.URL) -> bool:
    """An entry of NO_PROXY is `*`, a range of addresses, or a domain with or without a port."""
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry, strict=False)
    hosts = (f".{url.host}", f".{url.host}:{url.port}")
    return entry == "*" or any(host.endswith(f".{entry.lstrip('*.')}") for host in hosts)


def _is_allowed(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in settings.ALLOWED_NETWORKS):
        return True
    return address.is_global and not (address.is_multicast or address.is_reserved)
