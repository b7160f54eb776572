import type { A_Indirection, ColumnRef, CommonTableExpr, JoinExpr, RangeVar, SelectStmt, SubLink } from 'libpg-query';
import { field, listAt, textAt } from '../../base/json.js';
import { QueryError } from '../db/database.js';
import type { Catalog } from './catalog.js';
import type { Table } from '../schema/table.js';
import { ALLOWED_FUNCTIONS, ALLOWED_NODES, SAMPLERS } from './allow-list.js';
import { describeNode } from './parse.js';
import { type NameScope, type RowSource, sourcesOf, stringsOf } from './row-sources.js';

export interface Rules {
  /** Added to the allow-list. A function outside `pg_catalog` may be written with its schema. */
  allowedFunctions?: string[];
  forbiddenFunctions?: string[];
  /** @internal With it, only the tables and columns that it shows may be named. */
  catalog?: Catalog;
}

function refuse(reason: string): never {
  throw new QueryError(reason);
}

/** One walk over the whole tree of a SELECT. It throws QueryFault at the first thing that is not allowed. */
export class QueryChecker {
  readonly tables = new Set<Table>();
  /** Each CTE that lies in no other, with the names in it that mean a CTE and no table. */
  readonly ctes = new Map<CommonTableExpr, string[]>();
  private readonly allowed: Set<string>;
  private readonly forbidden: Set<string>;
  private readonly catalog?: Catalog;
  private cteReads?: string[];

  constructor(tree: SelectStmt, { allowedFunctions = [], forbiddenFunctions = [], catalog }: Rules) {
    const plain = (name: string): string => name.toLowerCase().replace(/\(\)$/, '');
    this.allowed = new Set(allowedFunctions.flatMap((name) => [name, plain(name)]));
    this.forbidden = new Set(forbiddenFunctions.map((name) => plain(name).replace(/.*\./, '')));
    this.catalog = catalog;
    this.checkSelect(tree, { ctes: [], local: [], visible: [] });
  }

  private checkSelect({ withClause, larg, rarg, intoClause, lockingClause, ...rest }: SelectStmt, outer: NameScope): void {
    if (intoClause) refuse('SELECT INTO makes a table. Leave out INTO.');
    if (lockingClause) refuse('FOR UPDATE and FOR SHARE lock rows. Leave that out.');
    const ctes = listAt(withClause, 'ctes').map((node) => field(node, 'CommonTableExpr') as CommonTableExpr);
    const names = ctes.map(({ ctename = '' }) => ctename);
    const { cteReads: outermost } = this;
    // Without RECURSIVE, a CTE's own name within it is a real table's.
    for (const [at, cte] of ctes.entries()) {
      this.cteReads = outermost ?? [];
      if (!outermost) this.ctes.set(cte, this.cteReads);
      this.visit(cte, { ...outer, ctes: [...outer.ctes, ...(withClause?.recursive ? names : names.slice(0, at))] });
    }
    this.cteReads = outermost;

    const scope = { ...outer, ctes: [...outer.ctes, ...names] };
    for (const branch of [larg, rarg]) if (branch) this.checkSelect(branch, scope);
    const own = (rest.fromClause ?? []).flatMap((node) => this.sourcesIn(node, scope));
    this.visit({ ...rest, sortClause: sortsToCheck(rest) }, { ...scope, local: own, visible: [...own, ...outer.visible] });
  }

  private visit(value: unknown, scope: NameScope): void {
    if (typeof value !== 'object' || value === null) return;
    for (const [key, node] of Object.entries(value)) {
      if (/^[A-Z]/.test(key) && !ALLOWED_NODES.has(key)) refuse(`${describeNode(key)} is not allowed. Only a plain SELECT is.`);
      if (key === 'SelectStmt') this.checkSelect(node, scope);
      else if (key === 'SubLink') this.visit(withoutUnusedStar(node), scope);
      else {
        this.checkNode(key, node as never, scope);
        this.visit(node, scope);
      }
    }
  }

  private checkNode(key: string, node: never, scope: NameScope): void {
    if (key === 'RangeVar') this.checkRelation(node, scope);
    if (key === 'JoinExpr') this.checkJoin(node, scope);
    if (key === 'ColumnRef') this.checkColumnRef(node, scope);
    if (key === 'A_Indirection') this.checkFields(node);
    if (key === 'typeName') this.checkCast(stringsOf(field(node, 'names')).join('.'));
    if (key === 'FuncCall') this.checkCall(stringsOf(field(node, 'funcname')));
    if (key === 'SQLValueFunction')
      this.checkForbidden(
        textAt(node, 'op')
          .toLowerCase()
          .replace(/^svfop_|_n$/g, ''),
      );
    if (key === 'RangeTableSample' && !SAMPLERS.has(stringsOf(field(node, 'method')).join('.')))
      refuse('Only the samplers SYSTEM and BERNOULLI are allowed.');
    const operator = key === 'A_Expr' ? field(node, 'name') : key === 'useOp' || key === 'operName' ? node : [];
    const [, schema = 'pg_catalog'] = stringsOf(operator).reverse();
    if (schema !== 'pg_catalog') refuse(`An operator of the schema ${schema} is not allowed.`);
  }

  private checkCast(type: string): void {
    if (this.catalog?.hiddenTypes.has(type) && !ALLOWED_FUNCTIONS.has(type))
      refuse(`The type ${type} is not in this workspace.`);
  }

  private checkCall(path: string[]): void {
    if (this.mayCall(path)) return;
    this.checkForbidden(path.at(-1) ?? '');
    const remedy = 'If it only computes, a person can add it to execution.allowed_functions.';
    refuse(`The function ${path.join('.')} is not on the allow-list. ${remedy}`);
  }

  private mayCall(path: string[]): boolean {
    const name = path.slice(Number(path.length === 2 && path[0] === 'pg_catalog')).join('.');
    return !this.forbidden.has(path.at(-1)?.toLowerCase() ?? '') && (ALLOWED_FUNCTIONS.has(name) || this.allowed.has(name));
  }

  private checkForbidden(name: string): void {
    if (this.forbidden.has(name.toLowerCase())) refuse(`The function ${name} is forbidden in this workspace.`);
  }

  private checkRelation({ schemaname, relname = '', alias }: RangeVar, scope: NameScope): void {
    const isCte = schemaname === undefined && scope.ctes.includes(relname);
    if (isCte) this.cteReads?.push(relname);
    if (isCte || !this.catalog) return;
    const written = [schemaname ?? [], relname].flat().join('.');
    const table = this.catalog.relation(schemaname, relname);
    if (!table) refuse(`There is no table ${written} in this workspace. ${this.catalog.hint(written, 'table')}`);
    this.tables.add(table);
    if (alias?.colnames) this.requireAllVisible([table], 'A list of column names after its alias');
  }

  private checkJoin(join: JoinExpr, scope: NameScope): void {
    const tables = this.sourcesIn({ JoinExpr: join }, scope).flatMap((source) => source.tables);
    if (join.isNatural || join.alias?.colnames) this.requireAllVisible(tables, 'A NATURAL or renaming join');
    for (const name of stringsOf(join.usingClause)) this.requireVisible(tables, name);
  }

  /** Where a name could mean several things, each of them must be allowed. */
  private checkColumnRef({ fields = [] }: ColumnRef, { local: own, visible: all }: NameScope): void {
    const [name = '', qualifier] = stringsOf(fields).reverse();
    const isStar = fields.some((part) => 'A_Star' in part);
    const meant =
      qualifier === undefined
        ? isStar
          ? own
          : all
        : all.filter(({ alias, outputs }) => alias === qualifier || (outputs && alias === ''));
    const tables = meant.flatMap((source) => source.tables);
    const isColumn = (table: Table): boolean => table.columns.some((column) => column.name === name);
    if (isStar) this.requireAllVisible(tables, '*');
    else this.requireVisible(tables, name);
    if (isStar) return;
    if (qualifier === undefined) {
      const whole = meant.filter((source) => source.alias === name && !source.tables.some(isColumn));
      this.requireAllVisible(
        whole.flatMap((source) => source.tables),
        'Its whole row',
      );
      return;
    }
    // `alias.name` calls `name(alias)` where there is no such column.
    for (const { outputs } of meant) {
      if (outputs && !outputs.includes(name) && !this.mayCall([name]))
        refuse(`${qualifier}.${name} could call a function. If it is a column, name it: AS ${qualifier} (${name}).`);
    }
    const isKnownColumn = meant.length > 0 && meant.every((source) => source.tables.some(isColumn));
    if (isKnownColumn || !this.catalog?.about.rowFunctions.includes(name)) return;
    this.checkCall([name]);
    this.requireAllVisible(tables, 'Its whole row');
  }

  /** `(value).name` calls `name(value)` where there is no such field. */
  private checkFields({ indirection }: A_Indirection): void {
    for (const name of stringsOf(indirection).filter(Boolean)) {
      if (name === 'key' || name === 'value' || this.catalog?.about.fields.includes(name) || this.mayCall([name]))
        continue;
      refuse(`(…).${name} could call a function that is not allowed. For a column, write alias.${name}.`);
    }
  }

  private requireVisible(tables: Table[], name: string): void {
    const table = tables.find((one) => this.catalog?.hiddenColumns(one).includes(name));
    if (table)
      refuse(`The column ${name} of ${table.id} is not in this workspace. If another table's is meant, say whose.`);
  }

  private requireAllVisible(tables: Table[], what: string): void {
    const table = tables.find((one) => this.catalog?.hiddenColumns(one).length);
    if (table)
      refuse(`${table.id} has columns that are not in this workspace. ${what} would reach them: name each column.`);
  }

  private sourcesIn(node: Parameters<typeof sourcesOf>[0], { ctes }: NameScope): RowSource[] {
    return sourcesOf(node, (schema, name) =>
      schema === undefined && ctes.includes(name) ? undefined : this.catalog?.relation(schema, name),
    );
  }
}

/** A bare name in ORDER BY means the output column of that name, if there is one, and then no table's. */
function sortsToCheck({ sortClause = [], targetList = [] }: SelectStmt): unknown[] {
  const outputs = targetList.map((target) => field(target, 'ResTarget', 'name'));
  return sortClause.map((sort) => {
    const [name, more] = stringsOf(field(sort, 'SortBy', 'node', 'ColumnRef', 'fields'));
    return name && more === undefined && outputs.includes(name) ? { useOp: field(sort, 'SortBy', 'useOp') } : sort;
  });
}

/** The `*` of a plain `EXISTS (SELECT * …)` reads nothing. Where rows are told apart or sorted by their place, it does. */
function withoutUnusedStar(link: SubLink): unknown {
  const select = field(link.subselect, 'SelectStmt') as SelectStmt;
  if (link.subLinkType !== 'EXISTS_SUBLINK' || select.distinctClause || select.groupClause || select.sortClause)
    return link;
  const targetList = select.targetList?.filter(
    (target) => !field(target, 'ResTarget', 'val', 'ColumnRef', 'fields', 0, 'A_Star'),
  );
  return { SelectStmt: { ...select, targetList } };
}
