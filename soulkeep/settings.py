"""Django's settings, from the environment. Importing this creates nothing on disk."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit

from soulkeep import __version__
from soulkeep.environment import (
    SMTP_PORTS,
    Limits,
    Options,
    Servers,
    content_security_policy,
    database,
    read,
    sign_in_providers,
)
from soulkeep.lib.crypto import derive_key, read_secret
from soulkeep.monitoring import log_format
from soulkeep.runtime import key_sources
from soulkeep.runtime.home import ADMIN_ROLE, SERVER_ROLE, Home

_options, _servers = read(Options), read(Servers)
_home = Home(_options.home)

HOME = _home.path
PROGRAMS_DIR = _options.programs_dir or _home.programs
MODEL_DIR = _options.model_dir or _home.models
TEMPLATES_DIR = Path(__file__).resolve().parent / "templates"

LIMITS = read(Limits)
CHOSEN_PUBLIC_URL = str(_options.public_url or "").rstrip("/")
PUBLIC_URL = CHOSEN_PUBLIC_URL or _home.read_address()
EMBEDDING_MODEL = _options.embedding_model
EMBEDDING_URL = _options.embedding_url and str(_options.embedding_url)
EMBEDDING_API_KEY = _options.embedding_api_key
TOOL_COMMANDS = _options.tool_commands
FEELING_MODEL = _options.feeling_model
RESCORER = _options.rescorer
THINK_HOOK = _options.think_hook
MODEL_SECONDS = _options.model_seconds
MODEL_ANSWER_TOKENS = _options.model_answer_tokens
EXACT_SEARCH_UP_TO = _options.exact_search_up_to
ALLOWED_NETWORKS = _options.allowed_networks
ARCHIVE_DIR = _options.archive_dir or _home.path / "archives"
ERASURE_LIST_DIR = _options.erasure_list_dir or _home.path / "erasures"
KEY_DIR = _options.key_dir or _home.default_keys(_options.erasure_list_dir)
KEY_BACKUP_DIR = _options.key_backup_dir
KEY_BACKUP_DAYS = _options.key_backup_days
ARCHIVE_TIERS = _options.archive_tiers
S3_BUCKET = _options.s3_bucket
S3_URL = _options.s3_url and str(_options.s3_url)
MEDIA_STORE = _options.media_store
OCR_LANGUAGES = _options.ocr_languages
SPEECH_MODEL = _options.speech_model
IPFS_URL = _options.ipfs_url and str(_options.ipfs_url)
ARWEAVE_URL = str(_options.arweave_url) if _options.arweave_url else None
ARWEAVE_WALLET = _options.arweave_wallet
ARWEAVE_PRICE_LIMIT = _options.arweave_price_limit
TIMESTAMP_URL = str(_options.timestamp_url) if _options.timestamp_url else None
TIMESTAMP_ROOTS = _options.timestamp_roots
ANCHOR = _options.anchor
WEB_PROCESSES = _options.web_processes
WEB_THREADS = _options.web_threads
TRUSTED_PROXIES = [str(network) for network in _options.trusted_proxies]
METRICS_TOKEN = _options.metrics_token

MASTER_KEY, MASTER_KEY_SOURCE = key_sources.fetch(_options, "master_key")
MASTER_KEY_FILE = _home.master_key
_secret = MASTER_KEY or read_secret(MASTER_KEY_FILE)
# Empty only before the first start has made the master key; Django then refuses to sign.
SECRET_KEY = derive_key(_secret, "django").hex() if _secret else ""
PREVIOUS_MASTER_KEY, PREVIOUS_MASTER_KEY_SOURCE = key_sources.fetch(_options, "previous_master_key")
PREVIOUS_MASTER_KEY_FILE = _home.previous_master_key
_previous = PREVIOUS_MASTER_KEY or read_secret(PREVIOUS_MASTER_KEY_FILE)
SECRET_KEY_FALLBACKS = [derive_key(_previous, "django").hex()] if _previous else []

RUNS_OWN_DATABASE = _servers.database_url is None
RUNS_OWN_BROKER = _servers.redis_url is None
DATABASE_URL = _servers.database_url or _home.database_url(SERVER_ROLE)
REDIS_URL = _servers.redis_url or f"unix://{_home.broker_socket}"

# Under row-level security, planning a short query takes longer than running it.
PREPARE_STATEMENTS = _options.prepare_statements  # None: unless there is a pooler.
_threshold = None if PREPARE_STATEMENTS is False else 2
DATABASES = {
    "default": database(DATABASE_URL, server_side_binding=True, prepare_threshold=_threshold)
    | {"ENGINE": "soulkeep.lib.postgresql"}
}
# The role that owns the tables. Web and worker processes are never given it.
if (
    _admin_url := _home.database_url(ADMIN_ROLE)
    if RUNS_OWN_DATABASE
    else _servers.database_admin_url
):
    DATABASES["admin"] = database(_admin_url)

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(PUBLIC_URL).hostname]
ROOT_URLCONF = "soulkeep.urls"
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "csp",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "orgs",
    "souls",
    "memory",
    "memory.learning",
    "memory.inner_life",
    "memory.context",
    "memory.channels",
    "memory.agency",
    "governance",
    "governance.copies",
    "soulkeep.console",
]

MIDDLEWARE = [
    "soulkeep.monitoring.middleware.answer_probes",
    "soulkeep.monitoring.middleware.name_route",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.common.CommonMiddleware",
    "soulkeep.console.errors.refuse_large_forms",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_FAILURE_VIEW = "soulkeep.console.errors.stale_form"
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
# Only a trusted proxy can say how a request came; without one, every request would be redirected.
if SESSION_COOKIE_SECURE and TRUSTED_PROXIES:
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, urlsplit(PUBLIC_URL).netloc
    SECURE_HSTS_SECONDS = _options.hsts_seconds
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
CONTENT_SECURITY_POLICY = content_security_policy(_options)
DATA_UPLOAD_MAX_MEMORY_SIZE = LIMITS.body_bytes

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATES_DIR],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "soulkeep.console.site.look",
            ]
        },
    }
]

# Served straight from the installed packages, so there is no `collectstatic` step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "orgs.Account"
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
]

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "admin:index"
PASSWORD_RESET_TIMEOUT = 24 * 3600
# Holds only the counts of sign-in attempts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        # With pickle, whoever could write to Redis could run code beside the master key.
        "OPTIONS": {"serializer": json},
        "KEY_PREFIX": "json",
    }
}

ACCOUNT_ADAPTER = "soulkeep.console.signin.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
# `Account.confined_to` says whether an address is proved.
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(PUBLIC_URL).scheme
MFA_ADAPTER = "soulkeep.console.signin.adapters.MfaAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Soulkeep"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "soulkeep.console.signin.adapters.ProviderAdapter"
SOCIALACCOUNT_PROVIDERS = sign_in_providers(_options)

EMAIL_BACKEND = "soulkeep.lib.smtp.Backend"
EMAIL_HOST = ""
if _smtp := _options.smtp_url:
    EMAIL_HOST, EMAIL_PORT = _smtp.host or "", _smtp.port or SMTP_PORTS[_smtp.scheme]
    EMAIL_HOST_USER = unquote(_smtp.username or "")
    EMAIL_HOST_PASSWORD = "" if _options.smtp_token_url else unquote(_smtp.password or "")
    EMAIL_USE_TLS, EMAIL_USE_SSL = _smtp.scheme == "smtp+tls", _smtp.scheme == "smtps"
EMAIL_TIMEOUT = 10
EMAIL_TOKEN_URL = str(_options.smtp_token_url or "")
EMAIL_TOKEN_REQUEST = {
    "client_id": _options.smtp_client_id or "",
    "client_secret": _options.smtp_client_secret or "",
    "scope": _options.smtp_scope,
}
# A token is good for one mailbox, which may send only as itself.
_sender = EMAIL_HOST_USER if EMAIL_TOKEN_URL else f"soulkeep@{urlsplit(PUBLIC_URL).hostname}"
DEFAULT_FROM_EMAIL = _options.mail_from or f"Soulkeep <{_sender}>"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["soulkeep.api.wire.SchemaRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "soulkeep.api.problems.handle_exception",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Soulkeep",
    "DESCRIPTION": "Identity and memory for a company's AI agents. The key decides the org.",
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None, "deepLinking": True},
}

LOGGING = log_format.configuration(_options.log_format, _options.log_level)
