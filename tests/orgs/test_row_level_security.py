"""The database as the second lock. These ask the catalogue, so new tables are covered."""

from uuid import UUID

import pytest
from django.db import DatabaseError, IntegrityError, ProgrammingError, connection, transaction

from memory.models import Space
from memory.read_log import store_reads
from memory.services.vectors import embed_waiting
from orgs.models import Alias, Person
from orgs.tenancy import org_transaction
from souls.models import Soul
from tests.cast import all_rows, at_once, run_due_jobs
from tests.marks import plant

GLOBAL_TABLES = {
    # Logins.
    "account_emailaddress",
    "account_emailconfirmation",
    "django_session",
    "mfa_authenticator",
    "socialaccount_socialaccount",
    # Made by Django and allauth, and never used.
    "django_admin_log",
    "socialaccount_socialapp",
    "socialaccount_socialtoken",
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    "django_content_type",
    # Needed before an org is known.
    "django_migrations",
    "orgs_account",
    "orgs_accountorg",
    "orgs_duejob",
    "orgs_org",
    "orgs_registeredclient",
    "orgs_tally",
    # Must outlive an org.
    "orgs_listederasure",
}


def sql(statement, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def tenant_tables():
    tables = sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {table for (table,) in tables} - GLOBAL_TABLES


def test_tests_run_as_a_role_that_policies_bind(database):
    assert sql("SELECT rolsuper, rolbypassrls FROM pg_roles WHERE rolname = current_user") == [
        (False, False)
    ]
    assert sql("SELECT 1 FROM pg_tables WHERE tableowner = current_user") == []


def test_every_tenant_table_has_one_forced_policy(database):
    guarded = sql(
        """SELECT relname FROM pg_class JOIN pg_policies ON tablename = relname
        WHERE relrowsecurity AND relforcerowsecurity GROUP BY relname
        HAVING count(*) = 1 AND bool_and(cmd = 'ALL' AND qual = with_check
            AND qual ~ 'org_id = .*soulkeep.org_id')"""
    )

    assert {table for (table,) in guarded} == tenant_tables()


def test_the_org_is_part_of_every_unique_and_foreign_key(database):
    keys = sql(
        """SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE contype = 'f' AND confrelid::regclass::text = ANY(%s)
        UNION SELECT tablename, indexdef FROM pg_indexes WHERE indexdef LIKE 'CREATE UNIQUE%%'""",
        list(tenant_tables()),
    )

    # Ids are made by the server, so a clash between two can tell a caller nothing.
    assert [
        (table, key)
        for table, key in keys
        if table in tenant_tables() and "(org_id" not in key and not key.endswith("btree (id)")
    ] == []


@pytest.mark.journey
def test_raw_sql_with_no_filter_sees_one_org(acme, globex, superuser):
    for company in (acme, globex):
        ana = plant(company, soul := company.soul()).ana
        company.owner.post("openings", 200, user_id=ana.user_id, reason="A complaint")
        company.member("bo", "org:sales")
        embed_waiting(company.operator, UUID(soul.removeprefix("souls/")))
        ana.send("POST", f"{soul}/memories", {"content": "a"}, {"Idempotency-Key": "1"})

    for table in tenant_tables():
        query = f"SELECT DISTINCT org_id FROM {table}"
        assert len(superuser.execute(query).fetchall()) == 2, f"Put rows in {table} above."
        with org_transaction(acme.org.id):
            assert sql(query) == [(acme.org.id,)]
        with pytest.raises(DatabaseError, match=r"soulkeep\.org_id|type uuid"):
            sql(query)


def test_a_row_cannot_be_written_into_another_org(acme, globex):
    with pytest.raises(ProgrammingError, match="row-level security"), org_transaction(acme.org.id):
        Person.objects.create(org=globex.org, user_id="mole")


def test_a_row_cannot_refer_to_another_orgs(acme, globex):
    with org_transaction(globex.org.id):
        foreigner = Person.objects.get()

    with pytest.raises(IntegrityError, match="person_fk"), org_transaction(acme.org.id):
        Alias.objects.create(org=acme.org, person=foreigner, name="mole")


@pytest.mark.parametrize("table", ["orgs_journalentry", "souls_chainentry"])
@pytest.mark.parametrize(
    "change", ["UPDATE {} SET org_id = org_id", "DELETE FROM {}", "TRUNCATE {}"]
)
def test_records_are_append_only(acme, table, change):
    with pytest.raises(ProgrammingError, match="permission denied"), org_transaction(acme.org.id):
        sql(change.format(table))


def test_a_version_can_be_erased_but_not_changed(acme):
    with pytest.raises(ProgrammingError, match="permission denied"), org_transaction(acme.org.id):
        sql("UPDATE souls_soulversion SET org_id = org_id")


def test_records_cannot_be_deleted_by_way_of_their_soul(acme):
    with pytest.raises(IntegrityError), org_transaction(acme.org.id):
        Soul.ungated.all().delete()


def test_a_transaction_cannot_change_org_or_outlive_its_setting(acme, globex):
    with org_transaction(acme.org.id), pytest.raises(RuntimeError, match="one org to another"):
        org_transaction(globex.org.id).__enter__()
    with transaction.atomic(), pytest.raises(RuntimeError, match="durable"):
        org_transaction(acme.org.id).__enter__()


def test_deleting_a_person_reaches_all_that_hangs_from_them(acme, soul, superuser):
    agent = acme.service("org:sales")
    agent.remember(soul, "Likes quokka", user_id="quokka-fan")
    agent.remember(soul, "Ordered a quokka", user_id="quokka-fan", scope="org:sales")
    run_due_jobs()
    assert agent.recall(soul, "quokka", user_id="quokka-fan")
    store_reads()
    agent.remember(soul, "Not yet embedded quokka", user_id="quokka-fan")

    with org_transaction(acme.org.id):
        Person.objects.filter(user_id="quokka-fan").delete()
        assert not Space.objects.filter(owner__isnull=False).exists()

    left = all_rows(superuser)
    assert [row for row in left if "quokka" in row] == []
    tables = {row.split()[0] for row in left if row.startswith("memory_")}
    assert tables == {"memory_space", "memory_indexstate"}
    assert "unsigned" in acme.owner.get(f"{soul}/verify")["first_failure"]["reason"]


def test_reused_connections_carry_no_org_over(acme, globex):
    souls = {company: company.soul() for company in (acme, globex)}

    def work(company, worker):
        for number in range(12):
            company.owner.remember(souls[company], f"{company.org.slug} {worker}.{number}")
            company.owner.remember(souls[company], "refused", 404, scope="org:nowhere")

    at_once(*(lambda c=c, w=w: work(c, w) for c in souls for w in range(4)))
    run_due_jobs()

    for company, soul in souls.items():
        marks = [text.split()[0] for text in company.owner.contents(soul)]
        assert marks == [company.org.slug] * 48
