-- Run once, in psql, as a superuser. The passwords follow in the file that make-secrets writes.
\set ON_ERROR_STOP on

-- Owns the tables. Migrations, backups and restores use it; no server process does.
CREATE ROLE soulkeep_admin LOGIN BYPASSRLS;
-- Serves requests and jobs, bound by row-level security. `soulkeep migrate` grants what it needs.
CREATE ROLE soulkeep LOGIN;

CREATE DATABASE soulkeep OWNER soulkeep_admin ENCODING 'UTF8' TEMPLATE template0;
REVOKE CONNECT ON DATABASE soulkeep FROM PUBLIC;
GRANT CONNECT ON DATABASE soulkeep TO soulkeep;

-- A failed statement, and an error's detail, can quote memory text.
ALTER DATABASE soulkeep SET log_min_error_statement = panic;
ALTER DATABASE soulkeep SET log_error_verbosity = terse;

\connect soulkeep
CREATE EXTENSION vector;
