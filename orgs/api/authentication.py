"""Who is calling, and whether they are calling too often."""

import time

from django.conf import settings
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from redis import RedisError
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import Throttled
from rest_framework.request import Request

from common.errors import Unauthenticated
from common.redis import redis_client
from orgs.access import Access
from orgs.services.keys import authenticate


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send an API key as `Authorization: Bearer KEY`.")
    return token.strip()


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Access]:
        return None, authenticate(bearer_token(request))


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def count_request(caller: str) -> None:
    """Refuse a caller past the rate limit. Without Redis there is no limit, and no outage."""
    minute, second = divmod(int(time.time()), 60)
    counter = f"soulkeep:requests:{caller}:{minute}"
    pipeline = redis_client().pipeline(transaction=False)
    pipeline.incr(counter)
    pipeline.expire(counter, 120)
    try:
        count, _ = pipeline.execute()
    except RedisError:
        return
    limit = settings.LIMITS.requests_per_minute
    if count > limit:
        raise Throttled(
            wait=60 - second,
            detail=f"Over {limit:,} requests a minute (SOULKEEP_LIMIT_REQUESTS_PER_MINUTE).",
        )
