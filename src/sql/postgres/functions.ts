import { ALLOWED_FUNCTIONS } from './allow-list.js';

/** All overloads of one name in one schema. */
export interface FunctionRow {
  schema: string;
  name: string;
  /** One letter for each overload: immutable, stable or volatile. */
  volatility: string;
  /** Whether PostgreSQL or an extension made all of them. */
  isInstalled: boolean;
  /** For the others, their definitions. It is absent if one cannot be read as SQL, or runs with its owner's rights. */
  source?: string;
}

/**
 * One JSON row for each name of a function, or of one of the database's own operators, in each schema. The source of an
 * aggregate or an operator is a call of the functions that it is made of.
 */
export const FUNCTIONS_QUERY = `
with functions as (
  select nspname, proname, provolatile::text,
    nspname = 'pg_catalog' or exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e') as is_installed,
    p.oid, prokind, prosecdef, lanname
  from pg_proc p join pg_namespace n on n.oid = pronamespace join pg_language l on l.oid = prolang
  where prokind <> 'p' and nspname <> 'information_schema'
), defined as (
  select *, case when is_installed then ''
    when prokind = 'a' then (select concat_ws('() ', nullif(aggtransfn::oid, 0)::regproc, nullif(aggfinalfn::oid, 0)::regproc, '') from pg_aggregate where aggfnoid = oid)
    when lanname in ('sql', 'plpgsql') and not prosecdef then pg_get_functiondef(oid) end as source
  from functions
)
select json_strip_nulls(json_build_object('schema', nspname, 'name', proname, 'volatility', string_agg(distinct provolatile, ''),
  'isInstalled', bool_and(is_installed), 'source', case when count(source) = count(*) then nullif(string_agg(source, ''), '') end))
from defined group by nspname, proname
union all
select json_build_object('schema', nspname, 'name', oprname, 'volatility', 'v', 'isInstalled', false, 'source', string_agg(oprcode::text, '() '))
from pg_operator o join pg_namespace n on n.oid = oprnamespace
where nspname <> 'pg_catalog' and not exists (select from pg_depend where classid = 'pg_operator'::regclass and objid = o.oid and deptype = 'e')
group by nspname, oprname`;

/** Built-in and installed functions that run SQL given as text, and system views that hold other tables' values. */
const READS_ANYTHING =
  /^((query|table|schema|database|cursor)_to_xml|dblink|crosstab|connectby|ts_stat|pg_stats|pg_statistic|pg_stat_(activity|statements)|pg_read_)/;

/** Whether a function or relation of this name gives data from any table, with no dependency on it in the catalog. */
export const readsAnything = (name: string): boolean => READS_ANYTHING.test(name);

/** Whether a table of this name, in lower case, is excluded or has an excluded column. */
export type RestrictionTest = (name: string) => boolean;

/** The lower-case words of a definition. Those in strings and comments count too, which errs on the safe side. */
export const wordsIn = (source: string): string[] => source.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

/** A database's functions, and what their definitions could reach. */
export class FunctionCatalog {
  private readonly byName = new Map<string, FunctionRow[]>();
  private readonly operators: string[];

  constructor(rows: FunctionRow[]) {
    this.operators = rows.flatMap(({ name }) => (wordsIn(name).length === 0 ? name : []));
    for (const row of rows) this.byName.set(row.name.toLowerCase(), [...this.named(row.name), row]);
  }

  /** Whether a function of the database's own, or one that it calls, names a restricted table or builds SQL as it runs. */
  mayReach(name: string, isRestricted: RestrictionTest, seen = new Set<string>()): boolean {
    if (seen.has(name)) return false;
    seen.add(name);
    return this.named(name).some(({ isInstalled, source }) => {
      if (isInstalled) return readsAnything(name);
      if (source === undefined) return true;
      const reaches = (word: string): boolean =>
        word === 'execute' || readsAnything(word) || isRestricted(word) || this.mayReach(word, isRestricted, seen);
      return [...wordsIn(source), ...this.operators.filter((operator) => source.includes(operator))].some(reaches);
    });
  }

  /**
   * Whether a call only computes. PostgreSQL does not enforce the mark IMMUTABLE, so a function of the database's own
   * must also call only what is allowed, and name nothing restricted.
   */
  onlyComputes(
    path: string[],
    isRestricted: RestrictionTest,
    forbidden: Set<string>,
    seen = new Set<string>(),
  ): boolean {
    const [name = '', schema] = path.toReversed();
    const rows = this.named(name).filter((row) => schema === undefined || row.schema === schema);
    if (rows.length === 0 || forbidden.has(name.toLowerCase()) || /^pg_|xml|xpath/.test(name)) return false;
    if (seen.has(name)) return true;
    seen.add(name);
    return rows.every(({ volatility, isInstalled, source, schema: own }) => {
      // An extension may have one overload that is only stable, because it takes a whole row.
      if (isInstalled) return volatility === 'i' || (volatility === 'is' && own !== 'pg_catalog');
      if (volatility !== 'i' || source === undefined || this.mayReach(name.toLowerCase(), isRestricted)) return false;
      if (wordsIn(source).some((word) => /^(pg_(?!catalog$)|information_schema$)/.test(word))) return false;
      const called = [
        ...source
          .toLowerCase()
          .matchAll(/([\p{L}\p{N}_]+)"?(?:\s|\/\*.*?\*\/|--[^\n]*\n)*\(|\)\s*\.\s*"?([\p{L}\p{N}_]+)/gsu),
      ].map(([, one, other]) => one ?? other ?? '');
      const isAllowed = (word: string): boolean =>
        (ALLOWED_FUNCTIONS.has(word) && !forbidden.has(word)) ||
        this.onlyComputes([word], isRestricted, forbidden, seen);
      return called.every((word) => this.named(word).length === 0 || isAllowed(word));
    });
  }

  private named(name: string): FunctionRow[] {
    return this.byName.get(name.toLowerCase()) ?? [];
  }
}
