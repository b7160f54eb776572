/** The login's name and the server's version. */
export const LOGIN_QUERY = `select current_user, current_setting('server_version')`;

/** One row for each way in which the login can write, directly or through a role that it can assume. */
export const WRITE_PRIVILEGES_QUERY = `
with roles as (select * from pg_roles where pg_has_role(current_user, oid, 'member')),
  schemas as (select * from pg_namespace where nspname !~ '^pg_' and nspname <> 'information_schema')
select way from (
  select 1, 'is a superuser' from roles where rolsuper
  union select 2, 'can create roles' from roles where rolcreaterole
  union select 2, 'can create databases' from roles where rolcreatedb
  union select 2, format('is in the role %I', rolname) from roles
    where rolname in ('pg_write_server_files', 'pg_execute_server_program', 'pg_write_all_data', 'vector_writer')
  union select 3, 'can create schemas' from roles where has_database_privilege(oid, current_database(), 'create')
  union select 4, format('can create things in the schema %I', nspname) from roles r, schemas n
    where has_schema_privilege(r.oid, n.oid, 'create')
  union select 5, format('can change %I.%I', nspname, relname) from roles r, schemas n join pg_class c on relnamespace = n.oid
    where case
      when relkind = 'S' then has_sequence_privilege(r.oid, c.oid, 'usage, update')
      when relkind in ('r', 'p', 'v', 'm', 'f') then relowner = r.oid
        or has_table_privilege(r.oid, c.oid, 'delete, truncate, trigger')
        or has_any_column_privilege(r.oid, c.oid, 'insert, update')
    end
) ways (rank, way) order by rank, way`;
