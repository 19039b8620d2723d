"""A Soulkeep server elsewhere, reached by REST alone."""

import re
from http import HTTPStatus
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

import httpx2
from pydantic import BaseModel, ValidationError

from soulkeep.editors.agents.link import Link
from soulkeep.editors.portrait import Episode, Portrait, Profile
from soulkeep.lib.errors import Invalid, NotFound, Unauthenticated, Unavailable

Shape = TypeVar("Shape", bound=BaseModel)

TIMEOUT_SECONDS = 30

# No password, which would be committed, and no `${…}`, which an editor would expand.
_ADDRESS = re.compile(r"(https?://[\w.:\[\]-]+(?:/[\w.~%-]+)*?)(?:/mcp|/api/v1)?/*", re.IGNORECASE)


class _Identity(BaseModel):
    org: str
    user_id: str | None = None


class _Problem(BaseModel):
    detail: str


class _Listed(BaseModel):
    id: str
    role: str
    lifecycle: str


class _Page(BaseModel, Generic[Shape]):
    results: list[Shape]


class Server:
    def __init__(self, url: str | None, key: str | None) -> None:
        if not url:
            raise Invalid("Give the server's address with --url or SOULKEEP_URL.")
        if not (address := _ADDRESS.fullmatch(url.strip())):
            raise Invalid("--url must be a plain address, such as https://souls.example.com.")
        if not key:
            raise Invalid("Give an API key with --key or SOULKEEP_KEY.")
        if not re.fullmatch(r"[!-~]+", key.strip()):
            raise Invalid("The key has characters that no API key has; copy it again.")
        self.url, self._key = address[1], key.strip()

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"}

    def check(self) -> None:
        try:
            self._get(_Identity, "me")
        except NotFound:
            raise Invalid(f"{self.url} has no Soulkeep API under it; check --url.") from None

    def mcp_address(self, soul: str | None, *, all_tools: bool) -> str:
        query = _given(soul=soul, tools=None if all_tools else "everyday")
        return f"{self.url}/mcp?{urlencode(query, quote_via=quote)}".removesuffix("?")

    def link(self, soul: str | None, user_id: str | None) -> Link:
        if not (user_id or self._get(_Identity, "me").user_id):
            raise Invalid("This key is no member's, so say whose memory it is with --user.")
        return Link(self.url, self.profile(soul or self._first_soul(), user_id).id, user_id)

    def profile(self, soul: str, user_id: str | None = None) -> Profile:
        return self._get(Profile, f"souls/{quote(soul, safe='')}", user_id=user_id)

    def portrait(self, soul: str | None, user_id: str | None, episodes: int) -> Portrait:
        profile = self.profile(soul or self._first_soul(), user_id)
        if not episodes:
            return Portrait(soul=profile, episodes=[])
        route = f"souls/{profile.id}/memories"
        page = self._get(
            _Page[Episode], route, user_id=user_id, layer="episodic", limit=str(episodes)
        )
        return Portrait(soul=profile, episodes=page.results)

    def _first_soul(self) -> str:
        for soul in self._get(_Page[_Listed], "souls", limit="200").results:
            if soul.role != "root" and soul.lifecycle != "retired":
                return soul.id
        raise NotFound("No soul was found for this key; name one with --soul.")

    def _get(self, shape: type[Shape], route: str, **query: str | None) -> Shape:
        try:
            response = httpx2.get(
                f"{self.url}/api/v1/{route}",
                params=_given(**query),
                headers=self.headers,
                timeout=TIMEOUT_SECONDS,
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Unavailable(f"{self.url} could not be reached ({error}).") from None
        try:
            if response.is_success:
                return shape.model_validate_json(response.content)
            detail = _Problem.model_validate_json(response.content).detail
        except ValidationError:
            raise Invalid(
                f"{self.url} did not answer as Soulkeep does (HTTP {response.status_code}); "
                "check --url."
            ) from None
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            raise Unauthenticated(f"{self.url} refused the key: {detail}")
        if response.status_code == HTTPStatus.NOT_FOUND:
            raise NotFound(detail)
        raise (Unavailable if response.is_server_error else Invalid)(detail)


def _given(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}
