import type { Alias, CommonTableExpr, JoinExpr, Node, SelectStmt, WithClause } from 'libpg-query';
import { listAt } from '../../base/json.js';
import type { Table } from '../schema/table.js';
import { hasAggregate } from './aggregates.js';
import type { OutputColumn, QueryBlock, RowSource, SourceColumn } from './model.js';
import {
  childrenOf,
  columnRef,
  conjunctsOf,
  constantOf,
  functionOf,
  nodeAs,
  operation,
  partsOf,
  stringsOf,
} from './nodes.js';

/** Finds a table by the name that a query gives it. */
export type TableLookup = (schema: string | undefined, name: string) => Table | undefined;

/** A name in a FROM clause. A column that USING has merged has two origins. */
type VisibleColumn = { name: string; origins: SourceColumn[] };
type Namespace = { columns: VisibleColumn[]; byAlias: Map<string, VisibleColumn[]> };
type Surroundings = {
  parent?: QueryBlock;
  withs: WithClause[];
  ctes: Map<string, { block?: QueryBlock; names: string[] }>;
};

/** A SELECT statement in which each column reference is linked to its source, and each subquery to its block. */
export class ResolvedQuery {
  readonly root: QueryBlock;
  /** Every block, whether or not the result depends on it. */
  readonly blocks: QueryBlock[] = [];
  private readonly references = new Map<Node, SourceColumn[]>();
  private readonly subqueries = new Map<Node, QueryBlock>();
  private readonly namespaces = new Map<QueryBlock, Namespace>();

  constructor(
    statement: SelectStmt,
    private readonly tableOf: TableLookup,
  ) {
    this.root = this.readBlock(statement, { withs: [], ctes: new Map() });
  }

  /** What a column reference reads: all of a source's columns if it names the whole row, and none for other nodes. */
  columnsOf(node: Node): SourceColumn[] {
    return this.references.get(node) ?? [];
  }

  /** The block of a subquery in an expression. */
  blockOf(node: Node): QueryBlock | undefined {
    return this.subqueries.get(node);
  }

  private readBlock(statement: SelectStmt, outer: Surroundings): QueryBlock {
    const around = this.readCtes(statement.withClause, outer);
    const block: QueryBlock = {
      ...{ statement, parent: around.parent, withs: around.withs, isGrouped: false },
      ...{ sources: [], branches: [], outputs: [], conditions: [], groupKeys: [], sortKeys: [] },
    };
    this.blocks.push(block);
    const namespace: Namespace = { columns: [], byAlias: new Map() };
    this.namespaces.set(block, namespace);
    const inside = { ...around, parent: block };
    for (const item of statement.fromClause ?? []) {
      const before = namespace.columns;
      namespace.columns = [...before, ...this.readFromItem(item, block, inside)];
    }
    const { larg, rarg, valuesLists = [], whereClause, havingClause, groupClause = [], sortClause = [] } = statement;
    block.branches = larg && rarg ? [larg, rarg].map((side) => this.readBlock(side, around)) : [];
    const { fromClause: _from, withClause: _with, larg: _left, rarg: _right, ...clauses } = statement;
    for (const node of childrenOf(clauses)) this.link(node, inside);
    block.outputs = this.outputsOf(
      block,
      valuesLists.map((row) => nodeAs(row, 'List')?.items ?? []),
    );
    for (const node of conjunctsOf(whereClause)) block.conditions.push({ node, clause: 'where' });
    for (const node of conjunctsOf(havingClause)) block.conditions.push({ node, clause: 'having' });
    // A bare name means an input column first in GROUP BY, and an output column first in ORDER BY.
    block.groupKeys = groupClause.map((key) => (this.columnsOf(key).length > 0 ? key : outputNamed(key, block)));
    block.sortKeys = sortClause
      .flatMap((sort) => nodeAs(sort, 'SortBy')?.node ?? [])
      .map((key) => outputNamed(key, block));
    block.isGrouped = groupClause.length > 0 || !!havingClause || (statement.targetList ?? []).some(hasAggregate);
    return block;
  }

  private readCtes(clause: WithClause | undefined, outer: Surroundings): Surroundings {
    if (!clause) return outer;
    const { ctes: nodes = [], recursive } = clause;
    const definitions = nodes.map((node) => nodeAs(node, 'CommonTableExpr') as CommonTableExpr);
    const ctes = new Map(outer.ctes);
    for (const [at, { ctename = '', ctequery, aliascolnames }] of definitions.entries()) {
      const statement = nodeAs(ctequery, 'SelectStmt') ?? {};
      const names = stringsOf(aliascolnames);
      const visible = recursive ? [clause] : at > 0 ? [{ ctes: nodes.slice(0, at) }] : [];
      const around = { ...outer, withs: [...outer.withs, ...visible], ctes: new Map(ctes) };
      // Where a recursive CTE reads itself, it reads the columns of its first branch.
      if (recursive && statement.larg)
        around.ctes.set(ctename, { block: this.readBlock(statement.larg, around), names });
      ctes.set(ctename, { block: this.readBlock(statement, around), names });
    }
    return { ...outer, ctes, withs: [...outer.withs, clause] };
  }

  private readFromItem(node: Node, owner: QueryBlock, inside: Surroundings): VisibleColumn[] {
    const join = nodeAs(node, 'JoinExpr');
    if (join) return this.readJoin(join, owner, inside);
    const source = this.readSource(node, owner, inside);
    owner.sources.push(source);
    const columns = source.columns.map((column) => ({ name: column.name, origins: [{ source, column }] }));
    this.namespaces.get(owner)?.byAlias.set(source.alias, columns);
    return columns;
  }

  private readSource(node: Node, owner: QueryBlock, inside: Surroundings): RowSource {
    const common = { node, owner, isOptional: false };
    const relation = nodeAs(nodeAs(node, 'RangeTableSample')?.relation ?? node, 'RangeVar');
    if (relation) {
      const { schemaname, relname = '', alias } = relation;
      const cte = schemaname === undefined ? inside.ctes.get(relname) : undefined;
      const table = cte ? undefined : this.tableOf(schemaname, relname);
      const own =
        table?.columns.map(({ name }) => ({ name, expressions: [] })) ??
        renamed(cte?.block?.outputs ?? [], cte?.names ?? []);
      const columns = renamed(own, stringsOf(alias?.colnames));
      return { ...common, alias: alias?.aliasname ?? relname, table, block: cte?.block, cte: cte && relname, columns };
    }
    const { alias, subquery } = Object.values(node)[0] as { alias?: Alias; subquery?: Node };
    const statement = nodeAs(subquery, 'SelectStmt');
    if (statement) {
      const block = this.readBlock(statement, inside);
      return {
        ...common,
        alias: alias?.aliasname ?? '',
        block,
        columns: renamed(block.outputs, stringsOf(alias?.colnames)),
      };
    }
    // Any column of a function may depend on any of its arguments.
    this.link(node, inside);
    const call = partsOf(node).find(functionOf) ?? node;
    const name = alias?.aliasname ?? functionOf(call);
    const defined = partsOf(node).flatMap(
      (part) =>
        nodeAs(part, 'ColumnDef')?.colname ??
        nodeAs(part, 'JsonTableColumn')?.name ??
        nodeAs(part, 'RangeTableFuncCol')?.colname ??
        [],
    );
    const names = alias?.colnames ? stringsOf(alias.colnames) : defined.length > 0 ? defined : [name, 'key', 'value'];
    const expressions = listAt(node, 'RangeFunction', 'functions').length === 1 ? [call] : [node];
    return { ...common, alias: name, columns: names.map((one) => ({ name: one, expressions })) };
  }

  private readJoin(join: JoinExpr, owner: QueryBlock, inside: Surroundings): VisibleColumn[] {
    const namespace = this.namespaces.get(owner) as Namespace;
    const [before, first] = [namespace.columns, owner.sources.length];
    const left = this.readFromItem(join.larg as Node, owner, inside);
    const middle = owner.sources.length;
    namespace.columns = [...before, ...left];
    const right = this.readFromItem(join.rarg as Node, owner, inside);
    const sides = { JOIN_LEFT: [middle], JOIN_RIGHT: [first, middle], JOIN_FULL: [first] };
    const range = sides[join.jointype as keyof typeof sides] as number[] | undefined;
    const optional = range && owner.sources.slice(...range);
    for (const source of optional ?? []) source.isOptional = true;

    const named = (side: VisibleColumn[], name: string): SourceColumn[] =>
      side.find((one) => one.name === name)?.origins ?? [];
    const shared = join.isNatural
      ? left.map(({ name }) => name).filter((name) => named(right, name).length > 0)
      : stringsOf(join.usingClause);
    const equalities = shared.map((name) =>
      operation(this.referenceTo(named(left, name)), '=', this.referenceTo(named(right, name))),
    );
    namespace.columns = [...left, ...right];
    if (join.quals) this.link(join.quals, inside);
    for (const node of [...equalities, ...conjunctsOf(join.quals)])
      owner.conditions.push({ node, clause: 'on', optional });

    const merged = shared.map((name) => ({ name, origins: [...named(left, name), ...named(right, name)] }));
    const all = [...merged, ...[...left, ...right].filter(({ name }) => !shared.includes(name))];
    const columns = renamed(all, stringsOf(join.alias?.colnames));
    if (join.alias?.aliasname) namespace.byAlias.set(join.alias.aliasname, columns);
    if (join.join_using_alias?.aliasname) namespace.byAlias.set(join.join_using_alias.aliasname, merged);
    namespace.columns = before;
    return columns;
  }

  private outputsOf(block: QueryBlock, rows: Node[][]): OutputColumn[] {
    const [left, right] = block.branches;
    if (left && right)
      return left.outputs.map(({ name, expressions }, at) => ({
        name,
        expressions: [...expressions, ...(right.outputs[at]?.expressions ?? [])],
      }));
    if (rows[0])
      return rows[0].map((_, at) => ({ name: `column${at + 1}`, expressions: rows.flatMap((row) => row[at] ?? []) }));
    return (block.statement.targetList ?? []).flatMap((item) => {
      const { name, val } = nodeAs(item, 'ResTarget') ?? {};
      if (!val) return [];
      const [last, qualifier] = (nodeAs(val, 'ColumnRef')?.fields ?? []).toReversed();
      if (!last || !('A_Star' in last)) return { name: name ?? defaultName(val), expressions: [val] };
      const columns = qualifier
        ? this.aliased(stringsOf([qualifier]).join(), block)
        : this.namespaces.get(block)?.columns;
      return (columns ?? []).map(({ name: own, origins }) => ({ name: own, expressions: [this.referenceTo(origins)] }));
    });
  }

  /** Makes a reference that the query does not spell out, as for `*` and USING. */
  private referenceTo(origins: SourceColumn[]): Node {
    const node = columnRef(...[origins[0]?.source.alias || [], origins[0]?.column.name ?? ''].flat());
    this.references.set(node, origins);
    return node;
  }

  private link(expression: Node, inside: Surroundings): void {
    for (const node of partsOf(expression)) {
      const statement = nodeAs(nodeAs(node, 'SubLink')?.subselect, 'SelectStmt');
      if (statement) this.subqueries.set(node, this.readBlock(statement, inside));
      const fields = nodeAs(node, 'ColumnRef')?.fields;
      if (fields) this.references.set(node, this.find(stringsOf(fields), inside.parent));
    }
  }

  private find(path: string[], from: QueryBlock | undefined): SourceColumn[] {
    const [name = '', qualifier] = path.toReversed();
    const all = (columns: VisibleColumn[] = []): SourceColumn[] => columns.flatMap(({ origins }) => origins);
    if (qualifier !== undefined) {
      const columns = this.aliased(qualifier, from);
      // A name that is no column is `*`, or a function of the whole row.
      return columns?.find((one) => one.name === name)?.origins ?? all(columns);
    }
    for (let block = from; block; block = block.parent) {
      const found = this.namespaces.get(block)?.columns.find((one) => one.name === name);
      if (found) return found.origins;
    }
    return all(this.aliased(name, from));
  }

  private aliased(alias: string, from: QueryBlock | undefined): VisibleColumn[] | undefined {
    return from && (this.namespaces.get(from)?.byAlias.get(alias) ?? this.aliased(alias, from.parent));
  }
}

function renamed<T extends { name: string }>(columns: T[], names: string[]): T[] {
  return columns.map((column, at) => ({ ...column, name: names[at] ?? column.name }));
}

/** The name that PostgreSQL gives an output column that has no alias. */
function defaultName(node: Node): string {
  const inner = nodeAs(node, 'TypeCast')?.arg ?? nodeAs(node, 'CollateClause')?.arg;
  if (inner) return defaultName(inner);
  if ('CoalesceExpr' in node) return 'coalesce';
  return stringsOf(nodeAs(node, 'ColumnRef')?.fields).at(-1) ?? (functionOf(node) || '?column?');
}

/** The output's expression if a key is its position or its name, or else the key itself. */
function outputNamed(key: Node, { outputs }: QueryBlock): Node {
  const [name, more] = stringsOf(nodeAs(key, 'ColumnRef')?.fields);
  const output = outputs[Number(constantOf(key)) - 1] ?? outputs.find((one) => more === undefined && one.name === name);
  return output?.expressions[0] ?? key;
}
