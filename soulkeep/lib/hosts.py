"""Django's check of the Host header, for the doors that do not pass through Django."""

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from starlette.requests import Request

from soulkeep.lib.errors import Invalid


def check_host(request: Request) -> None:
    if not is_ours(request.headers.get("host", "")):
        raise Invalid("The request's Host is not in SOULKEEP_PUBLIC_URL.")


def is_ours(host: str) -> bool:
    domain, _ = split_domain_port(host)
    return bool(domain) and validate_host(domain, filter(None, settings.ALLOWED_HOSTS))
