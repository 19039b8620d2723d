"""How often a key, and its org, may call."""

from django.conf import settings

from orgs.models import ApiKey, Org
from soulkeep.lib.throttle import Rate


def rate_of_key(key: ApiKey) -> Rate:
    most = settings.LIMITS.requests_per_minute
    refusal = f"The limit is {most:,} requests a minute (SOULKEEP_LIMIT_REQUESTS_PER_MINUTE)."
    return Rate(f"requests:{key.id}", most, refusal)


def rate_of_org(org: Org) -> Rate:
    """The org's own quota, which may be above or below the limit for all others."""
    most, source = org.quota.get("requests_per_minute"), "`soulkeep org quota`"
    if most is None:
        most = settings.LIMITS.org_requests_per_minute
        source = "SOULKEEP_LIMIT_ORG_REQUESTS_PER_MINUTE"
    refusal = f"The org's quota is {most:,} requests a minute ({source})."
    return Rate(f"org-requests:{org.id}", most, refusal)
