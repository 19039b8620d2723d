"""The one way for the server's role to delete records: with the whole of their org."""

from django.db import migrations

# One statement, so that the keys which protect records are checked when all the rows have gone.
# Only the owner's tables are touched, or a caller's own could run a trigger as the owner.
CREATE = """
CREATE FUNCTION soulkeep_destroy_org() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    deletions text;
BEGIN
    SELECT string_agg(format(
        't%s AS (DELETE FROM %s WHERE %I = $1)',
        oid, oid::regclass, CASE relname WHEN 'orgs_org' THEN 'id' ELSE 'org_id' END
    ), ', ') INTO deletions
    FROM pg_class WHERE pg_get_userbyid(relowner) = current_user AND relkind = 'r' AND (
        relname = 'orgs_org' OR oid IN (SELECT polrelid FROM pg_policy WHERE polname = 'one_org')
    );
    EXECUTE format('WITH %s SELECT', deletions) USING current_setting('soulkeep.org_id')::uuid;
END $$;
REVOKE ALL ON FUNCTION soulkeep_destroy_org FROM PUBLIC;
"""


class Migration(migrations.Migration):
    dependencies = [("orgs", "0001_initial")]
    operations = [migrations.RunSQL([CREATE], "DROP FUNCTION soulkeep_destroy_org")]
