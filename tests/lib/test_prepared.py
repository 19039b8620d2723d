from django.db.models import Q

from memory.models import Memory
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import FEW_ROWS, Prepared

# One shape comes twice, with other values, so that SQL kept from the first is used again.
CONDITIONS = [
    Q(),
    Q(layer="episodic"),
    Q(layer="semantic"),
    Q(subject=None),
    Q(subject__isnull=False) | Q(importance__gte=9),
    ~Q(domain__in=["legal", "100%"]),
    ~Q(domain__in=[]),
    Q(conversation__iexact="IT'S 100%") & ~Q(subject__user_id="kim"),
    Q(space__scopes__overlap=["org:hr", "org:none"]),
]


def test_it_finds_what_the_orm_finds(acme, soul):
    acme.owner.remember(soul, "a", conversation="it's 100%", domain="100%", metadata={"a": [1]})
    acme.owner.remember(soul, "b", layer="episodic", importance=9, entities=["Norvik"])
    acme.owner.remember(soul, "c", scope="org:hr", user_id="kim", domain="legal")
    queryset = Memory.objects.order_by("id")
    prepared = Prepared(queryset, "subject", "space", "space__owner")

    def fields(row):
        return row and [getattr(row, field.attname) for field in row._meta.concrete_fields]

    def whole(memories):
        return [list(map(fields, [m, m.subject, m.space, m.space.owner])) for m in memories]

    for condition in CONDITIONS:
        with org_transaction(acme.org.id):
            found, expected = prepared.filter(condition), whole(queryset.filter(condition))
        assert whole(found) == expected != [], condition  # Out here, a further query would raise.


def test_a_few_rows_and_many_are_stored_alike(acme, soul):
    awkward = {
        "content": 'A "quote", a \\\\x00 and 😀',
        "entities": ["a,b", "{c}", "NULL"],
        "metadata": {"whole": 1.0, "none": None, "text": "1", "large": 10**30},
        "confidence": 0.1 + 0.2,
        "occurred_at": "1000-01-02T03:04:05.000006Z",
        "layer": "episodic",
    }
    [alone], [*_, among_many] = (
        acme.owner.load(soul, [awkward] * count) for count in (1, FEW_ROWS + 1)
    )

    first, second = (acme.owner.get(f"{soul}/memories/{each}") for each in (alone, among_many))

    assert repr([second[name] for name in awkward]) == repr([first[name] for name in awkward])
    assert acme.owner.get(f"{soul}/verify")["valid"]
