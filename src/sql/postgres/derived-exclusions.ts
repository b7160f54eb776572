import type { Node } from 'libpg-query';
import { QueryError } from '../db/database.js';
import type { Table, TableColumn } from '../schema/table.js';
import { comparisonsOf } from '../syntax/comparisons.js';
import { dependenciesOf, expressionsOf, operandsOf } from '../syntax/lineage.js';
import { parseSelect } from '../syntax/parse.js';
import { ResolvedQuery } from '../syntax/resolve.js';
import { type FunctionCatalog, readsAnything, wordsIn } from './functions.js';

/** A table or view, whether or not the login can read it, with what it is made from. */
export interface RelationRow {
  oid: number;
  schema: string;
  name: string;
  onPath: boolean;
  columns: string[];
  isPartition: boolean;
  parents: number[];
  /** Each generated column, with a column that it is computed from. */
  generated: [column: string, from: string][];
  /** For a view: its SQL, the relations and columns that it reads, and the functions and operators that it calls. */
  definition?: string;
  reads: [oid: number, column: string | null][];
  calls: string[];
}

const REWRITE = `pg_rewrite r join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = r.oid`;

/** One JSON row for each `RelationRow`. Before PostgreSQL 15, a generated column itself depends on the others. */
export const RELATIONS_QUERY = `
select json_build_object(
  'oid', c.oid::bigint, 'schema', nspname, 'name', relname, 'onPath', pg_table_is_visible(c.oid),
  'columns', array(select attname from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum),
  'isPartition', relispartition, 'parents', array(select inhparent::bigint from pg_inherits where inhrelid = c.oid),
  'generated', array(
    select json_build_array(own.attname, other.attname) from pg_depend d
    left join pg_attrdef f on d.classid = 'pg_attrdef'::regclass and f.oid = d.objid and f.adrelid = c.oid
    join pg_attribute own on own.attrelid = c.oid and own.attnum = coalesce(f.adnum, case when d.classid = d.refclassid and d.objid = c.oid then d.objsubid end)
    join pg_attribute other on other.attrelid = c.oid and other.attnum = d.refobjsubid and other.attnum <> own.attnum
    where d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid),
  'definition', case when relkind in ('v', 'm') then pg_get_viewdef(c.oid) end,
  'reads', array(
    select json_build_array(d.refobjid::bigint, attname) from ${REWRITE} left join pg_attribute on attrelid = d.refobjid and attnum = d.refobjsubid
    where r.ev_class = c.oid and r.ev_type = '1' and d.refclassid = 'pg_class'::regclass and d.refobjid <> c.oid),
  'calls', array(
    select proname from ${REWRITE} join pg_proc p on p.oid = d.refobjid
    where r.ev_class = c.oid and r.ev_type = '1' and d.refclassid = 'pg_proc'::regclass
    union select oprname from ${REWRITE} join pg_operator o on o.oid = d.refobjid
    where r.ev_class = c.oid and r.ev_type = '1' and d.refclassid = 'pg_operator'::regclass))
from pg_class c join pg_namespace n on n.oid = c.relnamespace
where relkind in ('r', 'v', 'm', 'p', 'f') and nspname !~ '^pg_' and nspname <> 'information_schema'`;

/** A view, or a column of a view or table, that is hidden because of what it is made from. */
export interface DerivedExclusion {
  /** `[schema, table]` or `[schema, table, column]`. */
  path: string[];
  /** What it reads. */
  cause: string;
}

type PathTest = (path: string[]) => boolean;

/** Follows exclusions through views, materialized views, generated columns and the functions that views call. */
export class ExclusionTracer {
  readonly derived: DerivedExclusion[] = [];
  private readonly byOid: Map<number, RelationRow>;
  private readonly wholes = new Set<RelationRow>();
  private readonly columns = new Map<RelationRow, Set<string>>();
  /** The lower-case words in the names of the relations of which anything is hidden. */
  private readonly restricted = new Set<string>();

  constructor(
    private readonly relations: RelationRow[],
    private readonly functions: FunctionCatalog,
  ) {
    this.byOid = new Map(relations.map((relation) => [relation.oid, relation]));
  }

  get hidesAnything(): boolean {
    return this.size > 0;
  }

  readonly isRestricted = (name: string): boolean => this.restricted.has(name);

  /** Starts from what `isExcluded` covers, and passes over the views that `isTrusted` covers. */
  async trace(isExcluded: PathTest, isTrusted: PathTest): Promise<void> {
    for (const relation of this.relations) {
      const { schema, name, columns } = relation;
      if (isExcluded([schema, name])) this.hide(relation);
      for (const column of columns) if (isExcluded([schema, name, column])) this.hide(relation, column);
    }
    const views = this.relations.filter(({ definition, schema, name }) => definition && !isTrusted([schema, name]));
    const tracedAt = new Map<RelationRow, string>();
    // Each pass hides more, until a view of a view has caught up too.
    for (let before = -1; before !== this.size; ) {
      before = this.size;
      for (const relation of this.relations) this.traceTable(relation, isExcluded);
      for (const view of views) {
        const inputs = view.reads.map(([oid]) => this.columns.get(this.byOid.get(oid) as RelationRow)?.size).join();
        if (!this.wholes.has(view)) await this.traceView(view, tracedAt.get(view) !== inputs);
        tracedAt.set(view, inputs);
      }
    }
  }

  private get size(): number {
    return [...this.columns.values()].reduce((sum, { size }) => sum + size, this.wholes.size);
  }

  /** A parent has its children's rows, and a child or partition has some of its parent's. */
  private traceTable(relation: RelationRow, isExcluded: PathTest): void {
    for (const parent of relation.parents.flatMap((oid) => this.byOid.get(oid) ?? [])) {
      if (this.wholes.has(relation)) this.hide(parent);
      // A partition does not inherit this from a parent that is hidden only because of a sibling.
      if (relation.isPartition && this.hasExcludedRows(parent, isExcluded)) this.hide(relation);
      for (const column of this.columns.get(parent) ?? []) this.hide(relation, column, idOf(parent, column));
    }
    for (const [column, from] of relation.generated)
      if (this.columns.get(relation)?.has(from)) this.hide(relation, column, idOf(relation, from));
  }

  private hasExcludedRows({ schema, name, parents }: RelationRow, isExcluded: PathTest): boolean {
    return (
      isExcluded([schema, name]) ||
      parents.flatMap((oid) => this.byOid.get(oid) ?? []).some((parent) => this.hasExcludedRows(parent, isExcluded))
    );
  }

  private async traceView(view: RelationRow, hasNewInputs: boolean): Promise<void> {
    const inputs = [...new Set(view.reads.flatMap(([oid]) => this.byOid.get(oid) ?? []))];
    const hiddenInput = inputs.find((input) => this.wholes.has(input));
    const reaching = view.calls.find((name) => this.functions.mayReach(name.toLowerCase(), this.isRestricted));
    if (hiddenInput || reaching) return this.hide(view, undefined, hiddenInput ? idOf(hiddenInput) : `${reaching}()`);
    // PostgreSQL records no dependency on what is built in, so those are found by name.
    const unbounded = wordsIn(view.definition ?? '').find(readsAnything);
    if (unbounded) return this.hide(view, undefined, unbounded);
    const partlyHidden = inputs.find((input) => this.columns.has(input));
    if (!partlyHidden || !hasNewInputs) return;
    const parsed = await parseSelect(view.definition ?? '').catch((error) =>
      error instanceof QueryError ? undefined : Promise.reject(error),
    );
    if (!parsed) return this.hide(view, undefined, idOf(partlyHidden));

    const tables = new Map(inputs.map((input) => [asTable(input), input]));
    const query = new ResolvedQuery(parsed.tree, (schema, name) =>
      [...tables.keys()].find(
        (table) => table.name === name && (schema === undefined ? table.onPath : table.schema === schema),
      ),
    );
    const isHidden = (entry?: TableColumn): boolean =>
      !!entry && !!this.columns.get(tables.get(entry.table) as RelationRow)?.has(entry.column.name);
    const hiddenIn = (nodes: Node[]): string[] =>
      nodes
        .flatMap((node) => dependenciesOf(query, node))
        .filter(isHidden)
        .map(({ table, column }) => `${table.id}.${column.name}`);
    for (const [at, { expressions }] of query.root.outputs.entries())
      for (const cause of hiddenIn(expressions)) this.hide(view, view.columns[at], cause);

    // Which rows a view has, and their order, tell of the columns that chose them. A join of two hidden columns does not.
    const joinsHidden = (node: Node): boolean => {
      const pairs = comparisonsOf(query, node);
      const operands = pairs.flatMap(({ left, right }) => [left, ...right]).flatMap((side) => operandsOf(query, side));
      return (
        'A_Expr' in node &&
        pairs.length > 0 &&
        pairs.every(({ kind }) => kind === 'equal') &&
        operands.every(({ column }) => isHidden(column))
      );
    };
    const choosing = query.blocks.flatMap(({ conditions, sortKeys, statement }) => [
      ...conditions.map(({ node }) => node).filter((node) => !joinsHidden(node)),
      ...sortKeys,
      ...(statement.windowClause ?? []),
      ...(statement.distinctClause ?? []),
    ]);
    // PostgreSQL's own list of the columns that it reads shows if the analysis missed one.
    const found = hiddenIn(query.blocks.flatMap(expressionsOf));
    const missed = view.reads.flatMap(([oid, column]) => {
      const input = this.byOid.get(oid);
      return input && column !== null && this.columns.get(input)?.has(column) && !found.includes(idOf(input, column))
        ? idOf(input, column)
        : [];
    });
    const [cause] = [
      ...hiddenIn(choosing),
      ...missed,
      ...(query.root.outputs.length === view.columns.length ? [] : [idOf(partlyHidden)]),
    ];
    if (cause) this.hide(view, undefined, cause);
  }

  /** Hides a column, or the whole relation. With a `cause`, that is reported as derived. */
  private hide(relation: RelationRow, column?: string, cause?: string): void {
    const columns = this.columns.get(relation) ?? new Set();
    if (column === undefined ? this.wholes.has(relation) : columns.has(column)) return;
    if (column === undefined) this.wholes.add(relation);
    else this.columns.set(relation, columns.add(column));
    for (const word of wordsIn(relation.name)) this.restricted.add(word);
    if (cause) this.derived.push({ path: [relation.schema, relation.name, column ?? []].flat(), cause });
  }
}

const idOf = ({ schema, name }: RelationRow, column?: string): string => [schema, name, column ?? []].flat().join('.');

function asTable(relation: RelationRow): Table {
  const { schema, name, onPath } = relation;
  const columns = relation.columns.map((one) => ({ name: one, quoted: one, type: '', category: '', nullable: true }));
  return { id: idOf(relation), schema, name, onPath, kind: 'table', columns, keys: [] };
}
