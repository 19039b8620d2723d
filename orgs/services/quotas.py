"""Holding an org to its quota exactly, without counting its rows for each write.

A write that fits under the org's `Tally` fits under the truth. Only one that does not has the rows
counted, which also brings the tally down after deletions.
"""

from collections import Counter
from collections.abc import Callable, Mapping

from django.db.models import Q

from orgs.access import Access, in_org
from orgs.models import Org, Tally
from orgs.quota import Quota, Resource, quota_of
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.tenancy import before_commit
from soulkeep.lib.errors import Forbidden, OverQuota
from soulkeep.lib.prepared import Prepared, fetch, fetch_all

Count = Callable[[Access], int]

_TALLIES = Prepared(Tally.objects.all())
_ADD = """
INSERT INTO orgs_tally AS tally (org_id) VALUES (%(org)s)
ON CONFLICT (org_id) DO UPDATE SET {0} = tally.{0} + %(added)s RETURNING {0}
"""


@in_org
def set_quota(access: Access, change: Mapping[str, object]) -> Quota:
    """Set what `change` names, and keep the rest. None lifts a quota. Nothing is ever evicted."""
    if not access.is_operator:
        raise Forbidden("Only the operator can set a quota, with `soulkeep org quota`.")
    lock_org(access)
    quota = Quota.parse({**access.org.quota, **change})
    if quota != quota_of(access.org):
        access.org.quota = quota.model_dump(exclude_none=True)
        access.org.save(update_fields=["quota"])
        journal(access, "quota.changed", quota.model_dump())
        reset_tally(access)
    return quota


def reset_tally(access: Access) -> None:
    """It misses what was written with no quota, even by a request that began just before one."""
    Tally.objects.filter(org=access.org).delete()


def reserve_quota(access: Access, resource: Resource, wanted: int, count: Count) -> None:
    """Before adding rows, in their transaction. `count` says how many there really are."""
    if wanted and resource in access.org.quota:
        before_commit(_Additions(access)).add(resource, wanted, count)


def check_quota(access: Access, resource: Resource, wanted: int, count: Count) -> None:
    """So that long work is refused before it begins. It must still take the room."""
    if wanted and resource in access.org.quota:
        _check(access.org, resource, held=count(access), wanted=wanted)


class _Additions:
    """One transaction's. They are checked at once, and again at commit, beside others'."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._added = Counter[Resource]()
        self._held: dict[Resource, int] = {}
        self._counts: dict[Resource, Count] = {}

    def add(self, resource: Resource, wanted: int, count: Count) -> None:
        held = self._held[resource] if resource in self._held else self._tallied(resource)
        if held is None or not self._fits(resource, held + wanted):
            held = count(self._access)
            _check(self._access.org, resource, held=held, wanted=wanted)
        self._held[resource], self._counts[resource] = held + wanted, count
        self._added[resource] += wanted

    def __call__(self) -> None:
        """The tally stays locked until commit, so a count misses no writer who has passed here."""
        org = self._access.org
        for resource, added in self._added.items():
            [(held,)] = fetch(_ADD.format(resource), {"org": org.id, "added": added})
            if held is None or not self._fits(resource, held):
                held = self._counts[resource](self._access)
                _check(org, resource, held=held - added, wanted=added)
                Tally.objects.filter(org=org).update(**{resource: held})

    def _tallied(self, resource: Resource) -> int | None:
        [rows] = fetch_all(_TALLIES.statement(Q(org=self._access.org), resource))
        return rows[0][0] if rows else None

    def _fits(self, resource: Resource, held: int) -> bool:
        return held <= int(self._access.org.quota[resource])


def _check(org: Org, resource: Resource, *, held: int, wanted: int) -> None:
    # Not how many it holds, which is for admins to know.
    if held + wanted > (most := org.quota[resource]):
        raise OverQuota(
            f"This would pass the org's quota of {resource.replace('_', ' ')}, which is {most:,}, "
            "so nothing was stored. Delete some, or ask the operator to raise it "
            "(`soulkeep org quota`)."
        )
