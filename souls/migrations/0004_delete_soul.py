"""The one way for the server's role to delete a chain: with the whole of its soul."""

from typing import Any

from django.db import migrations

CREATE = """
CREATE FUNCTION soulkeep_delete_soul(doomed uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, {schema}, pg_temp AS $$
DECLARE
    org uuid := current_setting('soulkeep.org_id')::uuid;
    chain uuid := (SELECT id FROM souls_trustchain WHERE org_id = org AND soul_id = doomed);
BEGIN
    DELETE FROM souls_chainentry WHERE org_id = org AND chain_id = chain;
    DELETE FROM souls_trustchain WHERE org_id = org AND id = chain;
    DELETE FROM orgs_signingkey WHERE org_id = org AND signs = chain;
    DELETE FROM souls_soul WHERE org_id = org AND id = doomed;
END $$;
REVOKE ALL ON FUNCTION soulkeep_delete_soul FROM PUBLIC;
"""


def create(apps: Any, schema_editor: Any) -> None:
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT quote_ident(current_schema())")
        cursor.execute(CREATE.format(schema=cursor.fetchone()[0]))


def drop(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP FUNCTION soulkeep_delete_soul")


class Migration(migrations.Migration):
    dependencies = [("souls", "0003_portability")]
    operations = [migrations.RunPython(create, drop)]
