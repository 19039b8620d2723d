"""Where the server and its one resource are, and how a client finds that out."""

from urllib.parse import urlsplit

from django.conf import settings
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from starlette.requests import Request

from orgs.clients import LOOPBACK

READ, WRITE, OFFLINE = "memory:read", "memory:write", "offline_access"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
SERVER_METADATA = "/.well-known/oauth-authorization-server"
# "none" is last, as some clients use the first even when they hold a secret.
_CLIENT_METHODS = ["client_secret_post", "client_secret_basic", "none"]


def issuer_for(request: Request) -> str:
    """With no public address set, loopback has several names, and a client insists on its own."""
    if not settings.CHOSEN_PUBLIC_URL and request.url.hostname in LOOPBACK:
        return f"http://{request.url.netloc}"
    return str(settings.PUBLIC_URL)


def resource_of(issuer: str) -> str:
    return f"{issuer}/mcp"


def names_resource(indicator: str, issuer: str) -> bool:
    """Clients send the address as they were given it, with its options; or only its origin."""
    try:
        parts = urlsplit(indicator)
    except ValueError:
        return False
    origin = f"{parts.scheme}://{parts.netloc}".lower()
    return (
        origin == issuer.lower() and parts.path.rstrip("/") in {"", "/mcp"} and not parts.fragment
    )


def scopes_for(*, may_write: bool) -> list[str]:
    return [READ, WRITE] if may_write else [READ]


def challenge(issuer: str, error: str | None = None) -> dict[str, str]:
    fields = {"error": error} if error else {}
    fields |= {"resource_metadata": f"{issuer}{RESOURCE_METADATA}/mcp", "scope": f"{READ} {WRITE}"}
    return {"WWW-Authenticate": "Bearer " + ", ".join(f'{k}="{v}"' for k, v in fields.items())}


def resource_metadata(issuer: str) -> dict[str, object]:
    fields = {
        "resource": resource_of(issuer),
        "authorization_servers": [issuer],
        "scopes_supported": [READ, WRITE],
        "resource_name": "Soulkeep",
    }
    document = ProtectedResourceMetadata.model_validate(fields)
    return document.model_dump(mode="json", exclude_none=True)


def server_metadata(issuer: str) -> dict[str, object]:
    fields = {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/oauth/authorize",
        "token_endpoint": f"{issuer}/oauth/token",
        "registration_endpoint": f"{issuer}/oauth/register",
        "revocation_endpoint": f"{issuer}/oauth/revoke",
        "scopes_supported": [READ, WRITE, OFFLINE],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_methods_supported": _CLIENT_METHODS,
        "revocation_endpoint_auth_methods_supported": _CLIENT_METHODS,
        "code_challenge_methods_supported": ["S256"],
        "client_id_metadata_document_supported": True,
        "authorization_response_iss_parameter_supported": True,
    }
    return OAuthMetadata.model_validate(fields).model_dump(mode="json", exclude_none=True)
