-- The store of memory and embeddings. Run it as an owner of the database; running it again changes no record.
-- A login gets its rights from one of two roles, neither of which can touch the table itself:
--   vector_reader: search_similar, list_tables
--   vector_writer: existing_vector_hashes, upsert_vector_records

-- One transaction, so that a store of a newer format is left unchanged even though psql continues after an error.
begin;

create schema if not exists runthrough_store;
create table if not exists runthrough_store.format as select 1 as version;

-- Each function below receives its caller's format, and first checks it with this.
create or replace function runthrough_store.require_format(known integer) returns void
language plpgsql stable as $$
declare stored integer := (select max(version) from runthrough_store.format);
begin
  if stored > known then
    raise sqlstate 'RT001' using message = format('The store has format %s', stored), hint = 'Upgrade Runthrough.';
  end if;
end $$;

do $$ begin perform runthrough_store.require_format(1); end $$;

create extension if not exists vector;

do $$
declare name text;
begin
  foreach name in array array['vector_reader', 'vector_writer'] loop
    if to_regrole(name) is null then execute format('create role %I nologin', name); end if;
  end loop;
end $$;

create schema if not exists runthrough_api;
grant usage on schema runthrough_api to vector_reader, vector_writer;

create table if not exists runthrough_store.records (
  collection text,
  kind text,
  id text,
  hash text not null,
  content text not null,
  terms jsonb not null,
  metadata jsonb not null,
  model text,
  embedding vector,
  primary key (collection, kind, id)
);

-- The records nearest to an embedding, plus those that share the most terms. If terms is null, every record matches.
create or replace function runthrough_api.search_similar(
  collection text, kind text, match_count integer, terms jsonb default null, model text default null, embedding jsonb default null,
  format integer default 1
) returns jsonb language sql stable security definer as $$
  select runthrough_store.require_format(format);
  with asked as (select nullif($6, 'null')::text::vector as point, nullif($4, 'null') as words),
  measured as (
    select r.id, r.content, r.metadata,
      case when r.model = $5 and vector_dims(r.embedding) = vector_dims(point) then 1 - (r.embedding <=> point) end as similarity,
      case when words is null then 1 else (select count(*) from jsonb_array_elements_text(words) word where r.terms ? word) end as shared
    from runthrough_store.records r, asked
    where r.collection = $1 and r.kind = $2 and not r.metadata ? 'forgotten'
  )
  select coalesce(jsonb_agg(to_jsonb(best) - 'shared' order by best.id), '[]') from (
    (select * from measured where similarity > 0 order by similarity desc, id limit $3)
    union
    (select * from measured where shared > 0 order by shared desc, id limit $3)
  ) best
$$;

-- What the store holds: a count for each collection and kind.
create or replace function runthrough_api.list_tables(format integer default 1) returns jsonb
language sql stable security definer as $$
  select runthrough_store.require_format(format);
  select coalesce(jsonb_agg(counted order by collection, kind), '[]') from (
    select collection, kind, count(*) as records, count(embedding) as embedded
    from runthrough_store.records where not metadata ? 'forgotten' group by collection, kind
  ) counted
$$;

create or replace function runthrough_api.existing_vector_hashes(collection text, kind text, ids jsonb, format integer default 1)
returns jsonb language sql stable security definer as $$
  select runthrough_store.require_format(format);
  select coalesce(jsonb_object_agg(r.id, r.hash), '{}') from runthrough_store.records r
  where r.collection = $1 and r.kind = $2 and r.id in (select jsonb_array_elements_text($3))
$$;

create or replace function runthrough_api.upsert_vector_records(collection text, kind text, records jsonb, format integer default 1)
returns jsonb language sql security definer as $$
  select runthrough_store.require_format(format);
  with written as (
    insert into runthrough_store.records
    select $1, $2, id, hash, content, terms, metadata, model, embedding::text::vector
    from jsonb_to_recordset($3) as given (id text, hash text, content text, terms jsonb, metadata jsonb, model text, embedding jsonb)
    on conflict on constraint records_pkey do update
    set (hash, content, terms, metadata, model, embedding) =
      (excluded.hash, excluded.content, excluded.terms, excluded.metadata, excluded.model, excluded.embedding)
    returning 1
  )
  select to_jsonb(count(*)) from written
$$;

-- Pins each function's search path, so that it finds pgvector wherever that is installed, and no object of a caller's.
do $$
declare name text;
begin
  foreach name in array array['search_similar', 'list_tables', 'existing_vector_hashes', 'upsert_vector_records'] loop
    execute format('alter function runthrough_api.%I set search_path = pg_catalog, %s, pg_temp',
      name, (select extnamespace::regnamespace from pg_extension where extname = 'vector'));
    execute format('revoke all on function runthrough_api.%I from public', name);
  end loop;
end $$;

grant execute on function runthrough_api.search_similar, runthrough_api.list_tables to vector_reader;
grant execute on function runthrough_api.existing_vector_hashes, runthrough_api.upsert_vector_records to vector_writer;

-- PostgREST caches the list of functions.
notify pgrst, 'reload schema';

commit;
