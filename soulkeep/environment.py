"""The environment variables, typed. A malformed one stops start-up and is named."""

import os
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from csp.constants import NONE, SELF, UNSAFE_INLINE
from django.core.exceptions import ImproperlyConfigured
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from pydantic import (
    AfterValidator,
    AnyUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    NonNegativeInt,
    PositiveInt,
    UrlConstraints,
    ValidationError,
    ValidationInfo,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from soulkeep.lib.redis_urls import checked_url
from soulkeep.lib.schemas import explain

KIB = 1024
SHORTEST_SECRET = 32
# Empty between rotations, since a container's secret cannot come and go.
_MAY_BE_EMPTY = {"SOULKEEP_PREVIOUS_MASTER_KEY_FILE", "SOULKEEP_PREVIOUS_MASTER_KEY_WRAPPED_FILE"}


def _database_url(url: str) -> str:
    try:
        named = conninfo_to_dict(url).keys()
    except ProgrammingError:
        named = {}.keys()
    if not {"user", "dbname"} <= named:
        raise ValueError("Must look like postgresql://role:password@host/database")
    return url


def _needed_with(other: str) -> AfterValidator:
    def check(value: str | None, info: ValidationInfo) -> str | None:
        if value is None and info.data.get(other):
            raise ValueError(f"Is needed when SOULKEEP_{other.upper()} is set")
        return value

    return AfterValidator(check)


def _for_a_mailbox(token_url: HttpUrl | None, info: ValidationInfo) -> HttpUrl | None:
    server = info.data.get("smtp_url")
    if token_url and not (server and server.username and server.scheme != "smtp"):
        raise ValueError(
            "Needs a SOULKEEP_SMTP_URL with TLS and a mailbox, such as "
            "smtp+tls://soulkeep%40example.com@smtp.office365.com"
        )
    return token_url


def _with_a_bucket(store: str, info: ValidationInfo) -> str:
    if store == "s3" and not info.data.get("s3_bucket"):
        raise ValueError("Needs SOULKEEP_S3_BUCKET")
    return store


def _with_a_service(anchor: str | None, info: ValidationInfo) -> str | None:
    if anchor and not info.data.get(f"{anchor}_url"):
        raise ValueError(f"Needs SOULKEEP_{anchor.upper()}_URL")
    return anchor


def _comma_separated(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
SmtpUrl = Annotated[AnyUrl, UrlConstraints(allowed_schemes=list(SMTP_PORTS), host_required=True)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
DatabaseUrl = Annotated[str, AfterValidator(_database_url)]
LongSecret = Annotated[str, Field(min_length=SHORTEST_SECRET)]
Networks = Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_comma_separated)]


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SOULKEEP_LIMIT_", env_ignore_empty=True)

    text_bytes: PositiveInt = 64 * KIB
    query_bytes: PositiveInt = 8 * KIB
    metadata_bytes: PositiveInt = 16 * KIB
    metadata_depth: Annotated[int, Field(gt=0, le=64)] = 16
    batch_size: PositiveInt = 1000
    body_bytes: PositiveInt = 16 * KIB * KIB
    upload_bytes: PositiveInt = 32 * KIB * KIB
    unpacked_upload_bytes: PositiveInt = 128 * KIB * KIB
    media_bytes: PositiveInt = 20 * KIB * KIB
    picture_pixels: PositiveInt = 64_000_000
    sound_seconds: PositiveInt = 600
    message_files: PositiveInt = 10
    media_seconds: PositiveInt = 300
    media_memory_bytes: PositiveInt = 2 * KIB * KIB * KIB
    archive_bytes: PositiveInt = 256 * KIB * KIB
    unpacked_archive_bytes: PositiveInt = KIB * KIB * KIB
    archive_part_bytes: PositiveInt = 32 * KIB * KIB
    archive_members: PositiveInt = 200_000
    encrypted_members: PositiveInt = 1000
    key_derivations: PositiveInt = 32
    import_size: PositiveInt = 1_000_000
    document_passages: PositiveInt = 5000
    reading_seconds: PositiveInt = 300
    reading_memory_bytes: PositiveInt = 2**30
    forget_size: PositiveInt = 50_000
    invite_rows: PositiveInt = 2000
    requests_per_minute: PositiveInt = 30_000
    org_requests_per_minute: PositiveInt = 120_000


class Servers(BaseSettings):
    """Existing servers. For each that is not named, the local runtime provides its own."""

    model_config = SettingsConfigDict(env_ignore_empty=True)

    database_url: DatabaseUrl | None = None
    database_admin_url: DatabaseUrl | None = None
    redis_url: Annotated[str, AfterValidator(checked_url)] | None = None


class ToolCommand(BaseModel):
    """An MCP server on standard input and output, which any org's admins may register."""

    model_config = ConfigDict(extra="forbid")

    command: str
    args: list[str] = []
    env: dict[str, str] = {}
    # Nothing that it is given leaves this machine.
    is_local: bool = False


class Options(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SOULKEEP_", env_ignore_empty=True, validate_default=True
    )

    home: Folder = Path("~/.soulkeep")
    programs_dir: Folder | None = None
    model_dir: Folder | None = None
    master_key: LongSecret | None = None
    master_key_command: str | None = None
    master_key_wrapped: str | None = None
    previous_master_key: LongSecret | None = None
    previous_master_key_command: str | None = None
    previous_master_key_wrapped: str | None = None
    master_key_seconds: Annotated[int, Field(gt=0, le=3600)] = 20
    key_service: Literal["vault", "aws-kms"] | None = None
    key_service_url: HttpUrl | None = None
    key_service_key: str | None = None
    key_service_token: str | None = None
    key_service_namespace: str | None = None
    public_url: HttpUrl | None = None
    trusted_proxies: Networks = []
    hsts_seconds: NonNegativeInt = 365 * 24 * 3600
    metrics_token: LongSecret | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["info", "warning", "error"] = "warning"
    embedding_model: str | None = None
    embedding_url: HttpUrl | None = None
    embedding_api_key: str | None = None
    tool_commands: dict[str, ToolCommand] = {}
    feeling_model: bool = False
    rescorer: str | None = None
    think_hook: str | None = None
    model_seconds: PositiveInt = 120
    model_answer_tokens: PositiveInt | None = None
    exact_search_up_to: PositiveInt = 2000
    prepare_statements: bool | None = None
    smtp_url: SmtpUrl | None = None
    smtp_token_url: Annotated[HttpUrl | None, AfterValidator(_for_a_mailbox)] = None
    smtp_client_id: Annotated[str | None, _needed_with("smtp_token_url")] = None
    smtp_client_secret: Annotated[str | None, _needed_with("smtp_token_url")] = None
    smtp_scope: str = "https://outlook.office365.com/.default"
    mail_from: str | None = None
    oidc_issuer: HttpUrl | None = None
    oidc_client_id: Annotated[str | None, _needed_with("oidc_issuer")] = None
    oidc_client_secret: Annotated[str | None, _needed_with("oidc_issuer")] = None
    oidc_name: str = "single sign-on"
    oidc_trust_addresses: bool = False
    allowed_networks: Networks = []
    erasure_list_dir: Folder | None = None
    key_dir: Folder | None = None
    key_backup_dir: Folder | None = None
    key_backup_days: Annotated[int, Field(gt=0, le=3650)] = 7
    archive_dir: Folder | None = None
    archive_tiers: Annotated[
        list[Literal["folder", "s3", "ipfs", "arweave", "blockchain"]],
        NoDecode,
        BeforeValidator(_comma_separated),
    ] = ["folder"]
    s3_bucket: str | None = None
    s3_url: HttpUrl | None = None
    media_store: Annotated[Literal["database", "s3"], AfterValidator(_with_a_bucket)] = "database"
    ocr_languages: Annotated[list[str], NoDecode, BeforeValidator(_comma_separated)] = []
    speech_model: Literal["tiny", "base", "small"] = "base"
    ipfs_url: HttpUrl | None = None
    arweave_url: HttpUrl | None = None
    arweave_wallet: str | None = None
    arweave_price_limit: Annotated[Decimal, Field(ge=0)] = Decimal(1)
    timestamp_url: HttpUrl | None = None
    timestamp_roots: Annotated[str | None, _needed_with("timestamp_url")] = None
    anchor: Annotated[Literal["arweave", "timestamp"] | None, AfterValidator(_with_a_service)] = (
        None
    )
    web_processes: PositiveInt = 2
    web_threads: PositiveInt = 8


Section = TypeVar("Section", bound=BaseSettings)


def read(section: type[Section]) -> Section:
    prefix = section.model_config["env_prefix"]
    from_files: dict[str, Any] = {
        field: value
        for field in section.model_fields
        if (value := _from_file((prefix + field).upper()))
    }
    try:
        return section(**from_files)
    except ValidationError as error:
        field, message = explain(error.errors()[0])
        name = (prefix + field).upper() + ("_FILE" if field in from_files else "")
        raise ImproperlyConfigured(f"{name}: {message}") from None


def _from_file(setting: str) -> str | None:
    """Any setting may be in a file that `SETTING_FILE` names, and so out of the environment."""
    name = f"{setting}_FILE"
    if not (path := os.environ.get(name)):
        return None
    if os.environ.get(setting):
        raise ImproperlyConfigured(f"{name}: Set either this or {setting}, not both.")
    try:
        value = Path(path).read_text(encoding="utf-8").strip()
    except OSError as error:
        raise ImproperlyConfigured(f"{name}: Cannot read {path} ({error.strerror}).") from None
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{name}: {path} is not UTF-8 text.") from None
    if not value and name not in _MAY_BE_EMPTY:
        raise ImproperlyConfigured(f"{name}: {path} is empty.")
    return value


def database(url: str, **options: object) -> dict[str, Any]:
    """A `DATABASES` entry. libpq reads the URL, so all of its options work."""
    parts = conninfo_to_dict(url)
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": parts.pop("dbname"),
        **{key.upper(): parts.pop(key, "") for key in ("user", "password", "host", "port")},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 5, **parts, **options},
    }


def sign_in_providers(options: Options) -> dict[str, Any]:
    """`SOCIALACCOUNT_PROVIDERS`: one OpenID Connect provider, if an issuer is named."""
    app = {
        "provider_id": "sso",
        "name": options.oidc_name,
        "client_id": options.oidc_client_id,
        "secret": options.oidc_client_secret,
        "settings": {
            "server_url": str(options.oidc_issuer).rstrip("/"),
            "oauth_pkce_enabled": True,
            "trusts_addresses": options.oidc_trust_addresses,
        },
    }
    return {"openid_connect": {"APPS": [app] if options.oidc_issuer else []}}


def content_security_policy(options: Options) -> dict[str, Any]:
    forms = [SELF]
    if issuer := options.oidc_issuer:
        # Browsers hold a form's redirects to this too, and a provider may sign in on any host.
        forms += ["https:", f"{issuer.scheme}://{issuer.host}:{issuer.port}"]
    directives = {
        "default-src": [SELF],
        "script-src": [SELF],
        # The theme's colours, and Swagger UI, set styles inline.
        "style-src": [SELF, UNSAFE_INLINE],
        "img-src": [SELF, "data:"],
        "form-action": forms,
        "object-src": [NONE],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
    return {"DIRECTIVES": directives}
