-- Keys for PostgREST. Configure it with:
--   db-uri = a login in rest_gateway, made with NOINHERIT
--   db-schemas = "runthrough_api"
--   db-anon-role = "rest_anonymous"
--   db-pre-request = "runthrough_auth.authorize"
-- A key is a row here, with the role sql_caller, vector_reader or vector_writer:
--   insert into runthrough_auth.keys values (sha256('a long random key'), 'vector_reader');

-- One transaction, so that keys of a newer format are left unchanged even though psql continues after an error.
begin;

create schema if not exists runthrough_auth;
create table if not exists runthrough_auth.format as select 1 as version;

do $$
declare stored integer := (select max(version) from runthrough_auth.format);
begin
  if stored > 1 then
    raise sqlstate 'RT001' using message = format('The keys have format %s', stored), hint = 'Upgrade Runthrough.';
  end if;
end $$;

do $$
declare name text;
begin
  if to_regrole('rest_gateway') is null then create role rest_gateway nologin noinherit; end if;
  foreach name in array array['rest_anonymous', 'sql_caller', 'vector_reader', 'vector_writer'] loop
    if to_regrole(name) is null then execute format('create role %I nologin', name); end if;
    execute format('grant %I to rest_gateway', name);
  end loop;
end $$;

grant usage on schema runthrough_auth to rest_anonymous;

create table if not exists runthrough_auth.keys (
  hash bytea primary key,
  role text not null check (role in ('sql_caller', 'vector_reader', 'vector_writer'))
);

create or replace function runthrough_auth.role_of(key text) returns text
language sql stable security definer set search_path = pg_catalog
as $$ select role from runthrough_auth.keys where hash = sha256(convert_to(key, 'utf8')) $$;

-- PostgREST runs this as a separate statement, so the timeout that it sets applies to the call that follows.
create or replace function runthrough_auth.authorize() returns void
language plpgsql as $$
declare
  headers json := current_setting('request.headers', true)::json;
  keyed text := runthrough_auth.role_of(headers ->> 'x-api-key');
  -- From a millisecond to an hour.
  timeout integer := least(greatest(coalesce((headers ->> 'x-statement-timeout')::integer, 30000), 1), 3600000);
begin
  if keyed is null then raise sqlstate 'PT401' using message = 'The X-API-Key is missing or unknown'; end if;
  perform set_config('statement_timeout', timeout::text, true), set_config('role', keyed, true);
end $$;

revoke all on function runthrough_auth.role_of, runthrough_auth.authorize from public;
grant execute on function runthrough_auth.role_of, runthrough_auth.authorize to rest_anonymous;

commit;
