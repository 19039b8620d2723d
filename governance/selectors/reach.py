"""What a member can reach, by the same rules that answer their requests."""

from typing import NamedTuple

from orgs.access import Access, in_org
from orgs.models import Person
from orgs.scopes import SUBTREE, Level
from orgs.selectors.access import access_of_member
from orgs.selectors.scopes import visible_scopes
from souls.models import Soul
from souls.selectors.souls import working_souls


class Reached(NamedTuple):
    souls: list[Soul]
    # The highest level held over each scope whose memory they read.
    scopes: dict[str, Level]


@in_org
def reach_of(access: Access, member: Person) -> Reached:
    if member != access.member:
        access.require_admin("see what someone else can reach")
    theirs = access_of_member(member)
    scopes = {}
    for node in visible_scopes(theirs):
        # The subtree where that tells no less, and the node by itself too where it tells more.
        wide, narrow = map(theirs.reach.level_over, [node.name + SUBTREE, node.name])
        if wide:
            scopes[node.name + SUBTREE] = wide
        if narrow and narrow != wide:
            scopes[node.name] = narrow
    return Reached(list(working_souls(theirs)), scopes)
