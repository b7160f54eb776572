-- Guarded queries through PostgREST, for "relational: { transport: rest }". Run rest.sql too.
-- Then grant sql_reader USAGE on the schemas and SELECT on the tables that analysts may read.

do $$
declare name text;
begin
  foreach name in array array['sql_reader', 'sql_caller'] loop
    if to_regrole(name) is null then execute format('create role %I nologin', name); end if;
  end loop;
end $$;

create schema if not exists runthrough_api;
grant usage on schema runthrough_api to sql_reader, sql_caller;

-- Returns an array of strings: the column names as JSON, and then each row as a record, which keeps each value's exact text.
-- It runs as sql_reader, and no query can leave that role within a SECURITY DEFINER function.
create or replace function runthrough_api.run_query(query text, max_rows integer) returns json
language plpgsql security definer
set search_path = public
set standard_conforming_strings = on
set datestyle = iso
set extra_float_digits = 3
as $$
declare
  result refcursor;
  next_row record;
  texts text[];
begin
  -- EXPLAIN is allowed only in a volatile function, and PostgREST does not make those read-only.
  perform set_config('transaction_read_only', 'on', true);
  -- A cursor rejects multiple statements.
  open result no scroll for execute query;
  fetch result into next_row;
  texts := array[(select coalesce(json_agg(name), '[]') from json_object_keys(row_to_json(next_row)) name)::text];
  while found and cardinality(texts) <= max_rows loop
    texts := array_append(texts, next_row::text);
    exit when cardinality(texts) > max_rows;
    fetch result into next_row;
  end loop;
  return to_json(texts);
end $$;

alter function runthrough_api.run_query owner to sql_reader;
revoke all on function runthrough_api.run_query from public;
grant execute on function runthrough_api.run_query to sql_caller;

-- PostgREST caches the list of functions.
notify pgrst, 'reload schema';
