"""What the SDK's handlers ask of a server, put to the services."""

import hmac
import re
import secrets
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

from mcp.server.auth import provider as sdk
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from orgs.clients import is_document
from orgs.connection_schemas import ConnectionRequest
from orgs.models import ConnectionToken
from orgs.selectors.connections import find_token
from orgs.services import connections, registered_clients
from orgs.services.connections import LIFETIMES, Kind
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Invalid, Unauthenticated
from soulkeep.oauth.clients import LONGEST_ADDRESS, Client
from soulkeep.oauth.consent import consent_address
from soulkeep.oauth.metadata import OFFLINE, READ, WRITE, names_resource, resource_of, scopes_for

_S256 = re.compile(r"[A-Za-z0-9_-]{43}")
_KEPT = {"redirect_uris", "token_endpoint_auth_method", "grant_types"}


@dataclass
class Provider(
    sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, sdk.RefreshToken, sdk.AccessToken]
):
    """For one request."""

    issuer: str
    # The client secret that the request bears.
    secret: str = ""
    # The client, if it has been read from its metadata document.
    described: Client | None = None
    _loaded: ConnectionToken | None = None

    async def get_client(self, client_id: str) -> Client | None:
        if is_document(client_id):
            # Tokens need no document, so that a client's site being down ends no connection.
            return self.described or Client(client_id=client_id, token_endpoint_auth_method="none")
        row = await in_thread(registered_clients.find_client, client_id)
        if row is None:
            return None
        client = Client(client_id=str(row.id), **row.metadata)
        if row.secret_hash:
            # The SDK compares secrets as they are, and we hold only a hash.
            is_right = hmac.compare_digest(row.secret_hash, sha256_hex(self.secret))
            client.client_secret = self.secret if is_right else secrets.token_hex()
        return client

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        client = Client.model_validate(client_info.model_dump())
        try:
            client.check_redirects()
        except Invalid as fault:
            raise sdk.RegistrationError("invalid_redirect_uri", fault.detail) from None
        client.grant_types = client_info.grant_types = ["authorization_code", "refresh_token"]
        metadata = client.model_dump(mode="json", include=_KEPT) | {"client_name": client.label}
        await in_thread(
            registered_clients.register_client, client.client_id, metadata, client.client_secret
        )

    async def authorize(self, client: Any, params: sdk.AuthorizationParams) -> str:
        if params.resource and not names_resource(params.resource, self.issuer):
            raise sdk.AuthorizeError("invalid_target", f"It is {resource_of(self.issuer)}.")
        if not _S256.fullmatch(params.code_challenge):
            raise sdk.AuthorizeError("invalid_request", "code_challenge must be an S256 digest.")
        if len(params.state or "") > 2 * LONGEST_ADDRESS:
            raise sdk.AuthorizeError("invalid_request", "state is too long.")
        scopes = params.scopes or []
        try:
            asked = ConnectionRequest.of(
                client_id=client.client_id,
                client_name=client.label,
                redirect_uri=str(params.redirect_uri),
                is_redirect_named=params.redirect_uri_provided_explicitly,
                code_challenge=params.code_challenge,
                state=params.state,
                issuer=self.issuer,
                resource=resource_of(self.issuer),
                wants_write=WRITE in scopes or READ not in scopes,
                soul=parse_qs(urlsplit(params.resource or "").query).get("soul", [None])[0],
            )
        except Invalid as fault:
            raise sdk.AuthorizeError("invalid_request", fault.detail) from None
        return consent_address(asked)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        if (token := await self._load(authorization_code, Kind.CODE)) is None:
            return None
        return sdk.AuthorizationCode(
            code=authorization_code,
            code_challenge=token.connection.code_challenge,
            redirect_uri=token.connection.redirect_uri,
            redirect_uri_provided_explicitly=token.connection.is_redirect_named,
            **_described(token),
        )

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> sdk.RefreshToken | None:
        token = await self._load(refresh_token, Kind.REFRESH)
        return sdk.RefreshToken(token=refresh_token, **_described(token)) if token else None

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        found = await self._load(token, Kind.ACCESS)
        return sdk.AccessToken(token=token, **_described(found)) if found else None

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        return await self._redeem(authorization_code.scopes)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._redeem(scopes)

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        await in_thread(connections.surrender, self._token)

    async def _load(self, secret: str, kind: Kind) -> ConnectionToken | None:
        token = await in_thread(find_token, secret, kind)
        is_ours = token and token.connection.resource == resource_of(self.issuer)
        self._loaded = token if is_ours else None
        return self._loaded

    @property
    def _token(self) -> ConnectionToken:
        if self._loaded is None:
            raise RuntimeError("A handler loads a token before it uses one.")
        return self._loaded

    async def _redeem(self, scopes: list[str]) -> OAuthToken:
        await in_thread(registered_clients.note_client_use, self._token.connection.client_id)
        try:
            pair = await in_thread(connections.redeem, self._token, may_write=WRITE in scopes)
        except Unauthenticated as refusal:
            raise sdk.TokenError("invalid_grant", refusal.detail) from None
        return OAuthToken(
            access_token=pair.access_token,
            refresh_token=pair.refresh_token,
            expires_in=int(LIFETIMES[Kind.ACCESS].total_seconds()),
            scope=" ".join(scopes_for(may_write=pair.may_write)),
        )


def _described(token: ConnectionToken) -> dict[str, Any]:
    return {
        "client_id": token.connection.client_id,
        "scopes": [*scopes_for(may_write=token.may_write), OFFLINE],
        "expires_at": int(token.expires_at.timestamp()),
        "resource": token.connection.resource,
    }
