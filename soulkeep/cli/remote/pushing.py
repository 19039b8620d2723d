"""Where `soulkeep knowledge sync` sends a folder: a server's sources, by REST."""

import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote

import httpx2

from soulkeep.editors.remote import Server
from soulkeep.lib.errors import Invalid, TooLarge, Unavailable

Json = dict[str, Any]

# A file is read before it is answered for.
TIMEOUT = httpx2.Timeout(600, connect=30)
RETRY_SECONDS = (1, 4, 15)
_PASSING = {429, 502, 503, 504}


class Sources(Protocol):
    """One soul's. Each takes and gives what its route does."""

    def listed(self) -> list[Json]: ...
    def connect(self, fields: Json) -> Json: ...
    def change(self, name: str, fields: Json) -> Json: ...
    def begin(self, name: str, push: Json) -> Json: ...
    def send(self, name: str, sync_id: str, fields: Json, file: Path | None) -> Json: ...
    def finish(self, name: str, sync_id: str) -> Json: ...


class RemoteSources:
    def __init__(self, server: Server, soul: str) -> None:
        self._url = server.url
        self._route = f"{server.url}/api/v1/souls/{quote(soul, safe='')}/sources"
        self._http = httpx2.Client(headers=server.headers, timeout=TIMEOUT)

    def close(self) -> None:
        self._http.close()

    def listed(self) -> list[Json]:
        return list(self._call("GET", "?limit=200", retries=())["results"])

    def connect(self, fields: Json) -> Json:
        return self._call("POST", "", retries=(), json=fields)

    def change(self, name: str, fields: Json) -> Json:
        return self._call("PATCH", f"/{name}", json=fields)

    def begin(self, name: str, push: Json) -> Json:
        return self._call("POST", f"/{name}/pushes", json=push)

    def send(self, name: str, sync_id: str, fields: Json, file: Path | None) -> Json:
        route = f"/{name}/pushes/{sync_id}/files"
        if file is None:
            return self._call("POST", route, json=fields)
        return self._call("POST", route, data=fields, files={"file": ("file", file.read_bytes())})

    def finish(self, name: str, sync_id: str) -> Json:
        return self._call("POST", f"/{name}/pushes/{sync_id}/finish")

    def _call(
        self, method: str, route: str, retries: tuple[int, ...] = RETRY_SECONDS, **body: Any
    ) -> Json:
        for seconds in retries:
            with suppress(httpx2.TransportError):
                response = self._http.request(method, self._route + route, **body)
                if response.status_code not in _PASSING:
                    return self._read(response)
            time.sleep(seconds)
        try:
            return self._read(self._http.request(method, self._route + route, **body))
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"{self._url} could not be reached ({error}).") from None

    def _read(self, response: httpx2.Response) -> Json:
        status = response.status_code
        try:
            answer = dict(response.json())
            detail = None if response.is_success else str(answer["detail"])
        except (KeyError, TypeError, ValueError):
            detail = f"{self._url} did not answer as Soulkeep does (HTTP {status}); check --url."
            if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                detail = "Is too large for the proxy in front of the server."
        if detail is None:
            return answer
        raise (TooLarge if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else Invalid)(detail)
