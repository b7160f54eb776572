const namesOf = (table: string, numbers: string): string => `(
  select json_agg(quote_ident(attname) order by place) from unnest(${numbers}) with ordinality as listed (number, place)
  join pg_attribute on attrelid = ${table} and attnum = number)`;

const IS_USER_SCHEMA = `n.nspname !~ '^pg_' and n.nspname <> 'information_schema'`;

/** One JSON row per relation. It reads `pg_catalog`, because `information_schema` omits materialized views. */
export const TABLES_QUERY = `
select json_strip_nulls(json_build_object(
  'id', format('%I.%I', n.nspname, c.relname), 'schema', n.nspname, 'name', c.relname,
  'kind', case c.relkind when 'r' then 'table' when 'v' then 'view' when 'm' then 'materialized view'
    when 'p' then 'partitioned table' else 'foreign table' end,
  'comment', obj_description(c.oid, 'pg_class'),
  'rows', case when c.reltuples > 0 then c.reltuples::bigint end,
  'onPath', pg_table_is_visible(c.oid),
  'parts', case when c.relhassubclass then (
    with recursive below (oid) as (select c.oid union select inhrelid from pg_inherits, below where inhparent = below.oid)
    select json_agg(array[nspname, relname]) from below join pg_class p using (oid) join pg_namespace pn on pn.oid = p.relnamespace) end,
  'columns', coalesce((
    select json_agg(json_build_object(
      'name', a.attname, 'quoted', quote_ident(a.attname), 'type', format_type(a.atttypid, a.atttypmod),
      'category', t.typcategory, 'nullable', not a.attnotnull, 'comment', d.description,
      'labels', case when t.typcategory in ('E', 'A') then (
        select json_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid in (t.oid, t.typbasetype, t.typelem)) end,
      'denied', case when not has_column_privilege(c.oid, a.attnum, 'select') then true end
    ) order by a.attnum)
    from pg_attribute a join pg_type t on t.oid = a.atttypid
    left join pg_description d on d.objoid = c.oid and d.classoid = 'pg_class'::regclass and d.objsubid = a.attnum
    where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped), '[]'),
  'keys', coalesce((
    select json_agg(json_build_object(
      'kind', case k.contype when 'p' then 'primary' when 'u' then 'unique' else 'foreign' end,
      'columns', ${namesOf('k.conrelid', 'k.conkey')},
      'target', (
        select json_build_object('table', format('%I.%I', nspname, relname), 'columns', ${namesOf('k.confrelid', 'k.confkey')})
        from pg_class f join pg_namespace fn on fn.oid = f.relnamespace where f.oid = k.confrelid)
    ) order by k.conname)
    from pg_constraint k where k.conrelid = c.oid and k.contype in ('p', 'u', 'f') and k.conparentid = 0), '[]')
))
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where ${IS_USER_SCHEMA} and c.relkind in ('r', 'v', 'm', 'p', 'f') and not c.relispartition
  and has_schema_privilege(n.oid, 'usage')
  and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
order by n.nspname, c.relname`;

/** One JSON row with what the guard needs to tell the column `x.name` from the function call `name(x)`. */
export const DATABASE_QUERY = `
select json_build_object(
  'name', current_database(),
  'rowFunctions', array(
    select distinct proname from pg_proc p join pg_type t on t.oid = p.proargtypes[0] join pg_namespace n on n.oid = p.pronamespace
    where pronargs - pronargdefaults <= 1 and (t.typtype = 'c' or t.typname in ('record', 'any', 'anyelement', 'anynonarray',
      'anycompatible', 'anycompatiblenonarray') or t.typtype = 'd' and t.typcategory = 'C') and n.nspname <> 'information_schema'),
  'fields', array(
    select attname from pg_attribute join pg_class c on c.oid = attrelid join pg_namespace n on n.oid = c.relnamespace
    where c.relkind = 'c' and ${IS_USER_SCHEMA} except select proname from pg_proc))`;
