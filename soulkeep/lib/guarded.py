"""Calls to a public service that the operator named: through the address guard, and bounded."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from types import TracebackType
from typing import Any, Self

import httpx2

from soulkeep.lib import outbound
from soulkeep.lib.errors import Invalid, Unavailable

TIMEOUT_SECONDS = 30
MOST_BYTES = 8 * 1024**2
# An answer that is not of the shape that was expected gives one of the last four.
_FAILURES = (httpx2.HTTPError, LookupError, OverflowError, TypeError, ValueError)


class Service:
    """Inside `with`, any failure of a call becomes one sentence that names the `setting`."""

    def __init__(self, name: str, setting: str, url: str | None) -> None:
        if not url:
            raise Unavailable(f"{name} is not set up here ({setting}).")
        try:
            self._address = outbound.checked_address(url)
        except Invalid as refusal:
            raise Unavailable(f"{setting}: {refusal.errors[0].message}") from None
        self._name, self._setting, self._url = name, setting, url
        self._client = outbound.client(url, TIMEOUT_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._client.close()
        if isinstance(error, _FAILURES):
            if isinstance(error, httpx2.HTTPStatusError):
                cause = f"it answered {error.response.status_code}"
            elif isinstance(error, httpx2.HTTPError):
                cause = outbound.cause_of(error)
            else:
                cause = "its answer cannot be read"
            raise Unavailable(f"{self._name} failed ({cause}); check {self._setting}.") from None

    @contextmanager
    def call(self, method: str, path: str = "", **sent: Any) -> Iterator[httpx2.Response]:
        """Redirects are not followed."""
        url = outbound.joined(self._url, path) if path else self._url
        request = self._client.build_request(method, url, **sent)
        request.headers["Accept-Encoding"] = "identity"
        pinned = outbound.pinned(request, self._address)
        with closing(self._client.send(pinned, stream=True)) as answer:
            yield answer

    def read(self, method: str, path: str = "", **sent: Any) -> bytes:
        with self.call(method, path, **sent) as answer:
            return b"".join(self.blocks(answer.raise_for_status()))

    @staticmethod
    def blocks(answer: httpx2.Response, most_bytes: int = MOST_BYTES) -> Iterator[bytes]:
        for block in answer.iter_raw():
            if (most_bytes := most_bytes - len(block)) < 0:
                raise ValueError("It is too long.")
            yield block
