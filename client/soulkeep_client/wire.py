"""A request and the reading of its answer, with no I/O: the two clients share all of this."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from uuid import uuid4

import httpx
from pydantic_core import to_jsonable_python

from soulkeep_client.errors import SoulkeepError, UnexpectedAnswer, Unreachable, error_of
from soulkeep_client.retries import Retries
from soulkeep_client.version import __version__

T = TypeVar("T")

FILE_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    route: str
    read: Callable[[bytes], T]
    fields: Mapping[str, Any]  # The query of a GET or DELETE, and otherwise the body.
    idempotency_key: str | None = None
    upload: tuple[str, bytes] | None = None
    moves_a_file: bool = False

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        """Built once and sent on every attempt, so that the server can tell a repeat."""
        given = {name: value for name, value in self.fields.items() if value is not None}
        place = "params" if self.method in {"GET", "DELETE"} else "data" if self.upload else "json"
        options: dict[str, Any] = {place: to_jsonable_python(given)}
        if place == "params":  # httpx would put these in place of the route's own.
            options[place] = httpx.URL(self.route).params.merge(options[place]) or None
        if self.method != "GET":
            options["headers"] = {"Idempotency-Key": self.idempotency_key or str(uuid4())}
        if self.upload:
            options["files"] = {"file": self.upload}
        if self.moves_a_file and http.timeout.read:
            patience = max(http.timeout.read, FILE_TIMEOUT_SECONDS)
            options["timeout"] = httpx.Timeout(patience, connect=http.timeout.connect)
        request = http.build_request(self.method, self.route, **options)
        if not str(request.url).startswith(str(http.base_url)):  # It carries the key.
            raise ValueError(f"That address is not under {http.base_url}.")
        return request

    def result(self, response: httpx.Response) -> T:
        try:
            return self.read(response.content)
        except ValueError as error:
            raise UnexpectedAnswer(
                f"{response.url.host} did not answer as Soulkeep does; check the URL."
            ) from error


def post(
    route: str,
    read: Callable[[bytes], T],
    /,
    *,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[T]:
    return Call("POST", route, read, fields, idempotency_key)


def pause_or_raise(
    failure: httpx.Response | httpx.RequestError, retries: Retries, attempt: int
) -> float:
    error: SoulkeepError
    if isinstance(failure, httpx.Response):
        error = error_of(failure)
    else:
        error = Unreachable(f"No answer from {failure.request.url.host}: {failure!r}")
        error.__cause__ = failure
    pause = retries.pause_after(error, attempt)
    if pause is None:
        raise error
    return pause


def connection(url: str | None, key: str | None) -> dict[str, Any]:
    """The arguments of an httpx client."""
    # An empty argument is a mistake, and must not fall back on another key or server.
    url = (os.environ.get("SOULKEEP_URL", "") if url is None else url).strip()
    key = (os.environ.get("SOULKEEP_KEY", "") if key is None else key).strip()
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("Give the server's http(s) address as `url` or in SOULKEEP_URL.")
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("Give an API key as `key` or in SOULKEEP_KEY.")
    return {
        "base_url": url.rstrip("/").removesuffix("/api/v1") + "/api/v1/",
        "headers": {
            "Authorization": f"Bearer {key}",
            "User-Agent": f"soulkeep-client/{__version__}",
        },
    }
