// The store's tables and functions. A migration that has been released is never edited: add another.

/** The schema of the store's tables, and that of the queue's. */
export const SCHEMAS = { store: 'runthrough', queue: 'runthrough_queue' };

/** The channel on which changes are announced. */
export const CHANNEL = 'runthrough';

const TABLES = `
create table logins (
  name text primary key,
  kind text not null check (kind in ('person', 'worker', 'server'))
);
create table tokens (name text primary key, hash text not null unique);

-- The head of each ledger, and what lists need.
create table runs (
  project text, id text collate "C", primary key (project, id),
  seq integer not null, hash text not null,
  section text not null, status text not null, at timestamptz not null, title text not null,
  root text collate "C" not null, people text[], barred text[] not null, is_followed boolean not null,
  fields text not null
);
create index on runs (project, section, at desc);
create index on runs (project, id) where is_followed;

-- One row for each command. Its seq is that of its last line.
create table ledger (
  project text, run text collate "C", seq integer, primary key (project, run, seq),
  lines text not null, attempt uuid not null,
  login text not null, at timestamptz not null default now()
);
create table blobs (
  project text, run text collate "C", name text collate "C", primary key (project, run, name),
  data bytea not null
);
create index on blobs (project, run) where name = 'usage.json';
create table logs (
  project text, run text collate "C", name text collate "C", position bigint generated always as identity,
  primary key (project, run, name, position),
  record text not null
);
create table leases (
  project text, run text collate "C", name text, primary key (project, run, name),
  fence integer not null, holder text not null, attempt uuid not null, expires timestamptz not null
);

-- The runs that are to be handed to the queue. A mark is written with the command that calls for it.
create table due (
  id bigint generated always as identity primary key,
  project text not null, run text not null, at timestamptz not null default now()
);
create index on due (project, at);
create table spend (
  project text, name text, primary key (project, name),
  turns float8 not null, tokens float8 not null, cost float8 not null
);`;

const FUNCTIONS = String.raw`
create function login_kind() returns text language sql stable security definer set search_path = runthrough, pg_temp as $$
  select coalesce(
    (select kind from logins where name = session_user),
    (select 'owner' from pg_namespace where nspname = 'runthrough' and pg_has_role(session_user, nspowner, 'member'))
  )
$$;

-- The lock on a lease's row lasts until the caller's write is committed, so nobody takes over in between.
create function require_leases(in_project text, held jsonb) returns void language plpgsql
set search_path = runthrough, pg_temp as $$
declare
  lease record;
begin
  for lease in select * from jsonb_to_recordset(held) as one (run text, name text, fence integer) loop
    perform from leases
      where project = in_project and run = lease.run and name = lease.name and fence = lease.fence for share;
    if not found then
      raise 'The lease is lost.' using errcode = 'RT001', detail = lease.run;
    end if;
  end loop;
end $$;

-- Only a server may record what another person did. A worker may record nothing that a reviewer does.
create function require_own_entries(new_lines text) returns void language plpgsql
set search_path = runthrough, pg_temp as $$
declare
  kind text := login_kind();
  entry jsonb;
begin
  if kind is null then
    raise 'This login has not been added.' using errcode = '42501';
  end if;
  if kind in ('owner', 'server') then
    return;
  end if;
  -- jsonb takes no NUL and no lone surrogate.
  for entry in
    select regexp_replace(line, '\\u(0000|[dD][89a-fA-F][0-9a-fA-F]{2})', '\\u003f', 'g')::jsonb
    from regexp_split_to_table(rtrim(new_lines, E'\n'), E'\n') as line
  loop
    continue when not (
      entry ? 'channel'
      or entry->>'event' = 'phase.approved' and entry->'auto' is distinct from 'true'
      or entry->>'event' in ('review.approved', 'review.changes_requested', 'widget.answered', 'decision.recorded',
        'session.reply_delivered', 'guard.accepted', 'sandbox.allowed', 'run.repinned')
    );
    if kind = 'worker' then
      continue when entry->>'event' = 'run.queued'
        or entry->>'event' = 'run.started' and entry->'skip' = '[]' and not entry ? 'refactor';
      raise '% is a worker''s login, which cannot act for a reviewer. Use your own.', session_user using errcode = 'RT002';
    end if;
    continue when entry->>'channel' = 'tracker' or lower(entry->>'actor') = lower(session_user);
    raise 'The login % cannot act for %. To import what others did, use the owner''s.', session_user, entry->>'actor' using errcode = 'RT002';
  end loop;
end $$;

-- The only way to change a ledger. A repeat of the same attempt, whose answer was lost, reports success.
create function append(
  in_project text, in_run text, expected text, new_seq integer, new_hash text, new_lines text,
  listing jsonb, is_due boolean, held jsonb, this_attempt uuid
) returns boolean language plpgsql security definer set search_path = runthrough, pg_temp as $$
declare
  head runs := jsonb_populate_record(null::runs,
    listing || jsonb_build_object('project', in_project, 'id', in_run, 'seq', new_seq, 'hash', new_hash));
begin
  perform require_own_entries(new_lines);
  perform require_leases(in_project, held);
  if expected is null then
    insert into runs select (head).* on conflict do nothing;
  else
    update runs set (seq, hash, section, status, at, title, people, barred, is_followed, fields) =
      (head.seq, head.hash, head.section, head.status, head.at, head.title, head.people, head.barred, head.is_followed, head.fields)
    where project = in_project and id = in_run and seq || ':' || hash = expected and seq < new_seq;
  end if;
  if not found then
    return exists (select from ledger where project = in_project and run = in_run and seq = new_seq and attempt = this_attempt);
  end if;
  insert into ledger values (in_project, in_run, new_seq, new_lines, this_attempt, session_user);
  if is_due then
    insert into due (project, run) values (in_project, in_run);
  end if;
  return true;
end $$;

create function announce() returns trigger language plpgsql as $$
begin
  perform pg_notify('runthrough', json_build_array(new.project, new.run, tg_table_name)::text);
  return null;
end $$;
create trigger announce after insert on ledger for each row execute function announce();
create trigger announce after insert on logs for each row when (new.name like 'transcripts/%') execute function announce();`;

/** Each version's SQL, oldest first. The first is version 1. */
export const MIGRATIONS = [TABLES + FUNCTIONS];
