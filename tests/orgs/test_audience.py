from orgs.scopes import Grants, Level
from orgs.selectors.audience import audience_of

NODES = ["org", "org:sales", "org:sales:leads", "org:sales-ops", "org:hr"]
SCOPES = [scope for node in NODES for scope in (node, f"{node}:*")]


def test_who_can_see_a_scope_is_who_reads_it(acme):
    acme.owner.post("scopes", name="org:sales-ops")
    held = {acme.member(f"m{n}", scope).user_id: scope for n, scope in enumerate(SCOPES)}
    acme.member("auditor", "org:*", role="auditor")
    acme.owner.delete(f"members/{acme.member('gone', 'org:*').user_id}")

    for scope in SCOPES:
        audience = audience_of(acme.operator, scope)

        readers = {who for who, grant in held.items() if Grants({grant: Level.READ}).reads(scope)}
        assert {person.user_id for person in audience.named_people} == readers | {
            acme.owner.user_id
        }
        assert (audience.members, audience.admins) == (len(readers), 1)
