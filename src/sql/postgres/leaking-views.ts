import type { ResultSet } from '../db/database.js';
import type { SchemaCatalog } from './catalog.js';

/** A row for each view, and each table or column that it reads. */
const SOURCES = `
select distinct vn.nspname, v.relname, tn.nspname, t.relname, a.attname
from pg_rewrite r
  join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid and d.refclassid = 'pg_class'::regclass
  join pg_class v on v.oid = r.ev_class join pg_namespace vn on vn.oid = v.relnamespace
  join pg_class t on t.oid = d.refobjid and t.oid <> v.oid join pg_namespace tn on tn.oid = t.relnamespace
  left join pg_attribute a on a.attrelid = t.oid and a.attnum = d.refobjsubid
where vn.nspname !~ '^pg_' and vn.nspname <> 'information_schema'
order by 1, 2, 3, 4, 5`;

/** Warns of each visible view that reads something excluded, unless its own column of that name is hidden too. */
export async function leakingViews(
  query: (sql: string) => Promise<ResultSet>,
  catalog: SchemaCatalog,
): Promise<string[]> {
  const { rows } = await query(SOURCES);
  const warnings = rows.flatMap((row) => {
    const [schema, name = '', ...source] = row.filter((cell) => cell !== null);
    const view = catalog.relation(schema, name);
    if (!view || catalog.hiddenColumns(view).includes(source[2] ?? '')) return [];
    const read = [source.slice(0, 2), source].find((path) => catalog.excludes(path));
    if (!read) return [];
    return `The view ${view.id} reads ${read.join('.')}, which is excluded. If it shows that, exclude it too.`;
  });
  return [...new Set(warnings)];
}
