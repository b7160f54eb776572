import type * as ast from 'libpg-query';
import { field, listAt, textAt } from '../../base/json.js';
import { QueryError } from '../db/database.js';
import type { Table } from '../schema/table.js';
import { stringsOf } from '../syntax/nodes.js';
import { describeNode } from '../syntax/parse.js';
import { ALLOWED_FUNCTIONS, ALLOWED_NODES, SAMPLERS } from './allow-list.js';
import type { SchemaCatalog } from './catalog.js';
import { type FromItem, type NameScope, sourcesOf, tablesOf } from './row-sources.js';

/** Adjustments to the guard's list of allowed functions. */
export interface Rules {
  /** Added to the allow-list. A function outside `pg_catalog` may be written with its schema. */
  allowedFunctions?: string[];
  forbiddenFunctions?: string[];
  /** @internal If given, a query may name only its tables and columns. */
  catalog?: SchemaCatalog;
}

function refuse(reason: string): never {
  throw new QueryError(reason);
}

const describeOverload = (what: string): string =>
  `This database has its own ${what}, which could read excluded data. If it does not, a person can add it to execution.allowed_functions.`;

/** Walks the syntax tree of a SELECT, and throws QueryError at the first thing that is not allowed. */
export class QueryChecker {
  readonly tables = new Set<Table>();
  /** The top-level CTEs, each with the names of the CTEs that it reads. */
  readonly ctes = new Map<ast.CommonTableExpr, string[]>();
  private readonly allowed: Set<string>;
  private readonly forbidden: Set<string>;
  private readonly catalog?: SchemaCatalog;
  /** While inside a top-level CTE, its entry in `ctes`. */
  private cteReads?: string[];

  constructor(tree: ast.SelectStmt, { allowedFunctions = [], forbiddenFunctions = [], catalog }: Rules) {
    const normalize = (name: string): string => name.toLowerCase().replace(/\(\)$/, '');
    this.allowed = new Set(allowedFunctions.flatMap((name) => [name, normalize(name)]));
    this.forbidden = new Set(forbiddenFunctions.map((name) => normalize(name).replace(/.*\./, '')));
    this.catalog = catalog;
    this.checkSelect(tree, { ctes: [], local: [], visible: [] });
  }

  private checkSelect(select: ast.SelectStmt, outer: NameScope): void {
    const { withClause, larg, rarg, intoClause, lockingClause, ...rest } = select;
    if (intoClause) refuse('SELECT INTO makes a table. Leave out INTO.');
    if (lockingClause) refuse('FOR UPDATE and FOR SHARE lock rows. Leave that out.');
    const ctes = listAt(withClause, 'ctes').map((node) => field(node, 'CommonTableExpr') as ast.CommonTableExpr);
    const names = ctes.map(({ ctename = '' }) => ctename);
    const outermost = this.cteReads;
    // Without RECURSIVE, a CTE's own name inside it refers to a real table.
    for (const [at, cte] of ctes.entries()) {
      this.cteReads = outermost ?? [];
      if (!outermost) this.ctes.set(cte, this.cteReads);
      this.visit(cte, { ...outer, ctes: [...outer.ctes, ...(withClause?.recursive ? names : names.slice(0, at))] });
    }
    this.cteReads = outermost;

    const scope = { ...outer, ctes: [...outer.ctes, ...names] };
    for (const branch of [larg, rarg]) if (branch) this.checkSelect(branch, scope);
    const local = (rest.fromClause ?? []).flatMap((node) => this.sourcesIn(node, scope));
    this.visit({ ...rest, sortClause: sortsToCheck(rest) }, { ...scope, local, visible: [...local, ...outer.visible] });
  }

  private visit(value: unknown, scope: NameScope): void {
    if (typeof value !== 'object' || value === null) return;
    for (const [key, node] of Object.entries(value)) {
      if (/^[A-Z]/.test(key) && !ALLOWED_NODES.has(key))
        refuse(`${describeNode(key)} is not allowed. Only a plain SELECT is.`);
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
    if (key === 'SQLValueFunction') this.checkForbidden(keywordOf(textAt(node, 'op')));
    if (key === 'RangeTableSample' && !SAMPLERS.has(stringsOf(field(node, 'method')).join('.')))
      refuse('Only the samplers SYSTEM and BERNOULLI are allowed.');
    const operator = key === 'A_Expr' ? field(node, 'name') : key === 'useOp' || key === 'operName' ? node : [];
    const [symbol, schema = 'pg_catalog'] = stringsOf(operator).reverse();
    if (symbol && this.mayReachExcluded(symbol)) refuse(describeOverload(`operator ${symbol}`));
    if (schema !== 'pg_catalog') refuse(`An operator of the schema ${schema} is not allowed.`);
  }

  private checkCast(type: string): void {
    if (this.catalog?.hiddenTypes.has(type) && !ALLOWED_FUNCTIONS.has(type))
      refuse(`The type ${type} is not in this workspace.`);
  }

  private checkCall(path: string[]): void {
    if (this.mayCall(path) || this.catalog?.isPureFunction(path, this.forbidden)) return;
    this.checkForbidden(path.at(-1) ?? '');
    if (ALLOWED_FUNCTIONS.has(path.join('.'))) refuse(describeOverload(`function ${path.join('.')}`));
    const remedy = 'If it only computes, a person can add it to execution.allowed_functions.';
    refuse(`The function ${path.join('.')} is not on the allow-list. ${remedy}`);
  }

  private mayCall(path: string[]): boolean {
    const name = path.slice(Number(path.length === 2 && path[0] === 'pg_catalog')).join('.');
    if (this.forbidden.has(path.at(-1)?.toLowerCase() ?? '')) return false;
    return this.allowed.has(name) || (ALLOWED_FUNCTIONS.has(name) && (path.length > 1 || !this.mayReachExcluded(name)));
  }

  private mayReachExcluded(name: string): boolean {
    return !this.allowed.has(name) && this.catalog?.mayReachExcluded(name) === true;
  }

  private checkForbidden(name: string): void {
    if (this.forbidden.has(name.toLowerCase())) refuse(`The function ${name} is forbidden in this workspace.`);
  }

  private checkRelation({ schemaname, relname = '', alias }: ast.RangeVar, scope: NameScope): void {
    const isCte = schemaname === undefined && scope.ctes.includes(relname);
    if (isCte) this.cteReads?.push(relname);
    if (isCte || !this.catalog) return;
    const name = [schemaname ?? [], relname].flat().join('.');
    const table = this.catalog.relation(schemaname, relname);
    if (!table) refuse(`There is no table ${name} in this workspace. ${this.catalog.hint(name, 'table')}`);
    this.tables.add(table);
    if (alias?.colnames) this.requireAllVisible([table], 'A list of column names after its alias');
  }

  private checkJoin(join: ast.JoinExpr, scope: NameScope): void {
    const tables = tablesOf(this.sourcesIn({ JoinExpr: join }, scope));
    if (join.isNatural || join.alias?.colnames) this.requireAllVisible(tables, 'A NATURAL or renaming join');
    for (const name of stringsOf(join.usingClause)) this.requireVisible(tables, name);
  }

  /** Where a name could mean several things, each of them must be allowed. */
  private checkColumnRef({ fields = [] }: ast.ColumnRef, { local, visible }: NameScope): void {
    const [name = '', qualifier] = stringsOf(fields).reverse();
    const isStar = fields.some((part) => 'A_Star' in part);
    const isQualifier = ({ alias, outputs }: FromItem): boolean => alias === qualifier || (!!outputs && alias === '');
    const sources = qualifier !== undefined ? visible.filter(isQualifier) : isStar ? local : visible;
    const tables = tablesOf(sources);
    const isColumn = (table: Table): boolean => table.columns.some((column) => column.name === name);
    if (isStar) this.requireAllVisible(tables, '*');
    else this.requireVisible(tables, name);
    if (isStar) return;
    if (qualifier === undefined) {
      const wholeRows = sources.filter((source) => source.alias === name && !source.tables.some(isColumn));
      this.requireAllVisible(tablesOf(wholeRows), 'Its whole row');
      return;
    }
    // `alias.name` calls `name(alias)` where there is no such column.
    for (const { outputs } of sources) {
      if (outputs && !outputs.includes(name) && !this.mayCall([name]))
        refuse(`${qualifier}.${name} could call a function. If it is a column, name it: AS ${qualifier} (${name}).`);
    }
    const isKnownColumn = sources.length > 0 && sources.every((source) => source.tables.some(isColumn));
    if (isKnownColumn || !this.catalog?.info.rowFunctions.includes(name)) return;
    this.checkCall([name]);
    this.requireAllVisible(tables, 'Its whole row');
  }

  /** `(value).name` calls `name(value)` where there is no such field. */
  private checkFields({ indirection }: ast.A_Indirection): void {
    for (const name of stringsOf(indirection).filter(Boolean)) {
      if (name === 'key' || name === 'value' || this.catalog?.info.fields.includes(name) || this.mayCall([name]))
        continue;
      refuse(`(…).${name} could call a function that is not allowed. For a column, write alias.${name}.`);
    }
  }

  private requireVisible(tables: Table[], name: string): void {
    const table = tables.find((one) => this.catalog?.hiddenColumns(one).includes(name));
    if (table)
      refuse(`The column ${name} of ${table.id} is not in this workspace. If you mean another table's, qualify it.`);
  }

  private requireAllVisible(tables: Table[], what: string): void {
    const table = tables.find((one) => this.catalog?.hiddenColumns(one).length);
    if (table)
      refuse(`${table.id} has columns that are not in this workspace. ${what} would reach them: name each column.`);
  }

  private sourcesIn(node: ast.Node, { ctes }: NameScope): FromItem[] {
    return sourcesOf(node, (schema, name) =>
      schema === undefined && ctes.includes(name) ? undefined : this.catalog?.relation(schema, name),
    );
  }
}

/** `SVFOP_CURRENT_TIME_N` is the function `current_time`. */
const keywordOf = (op: string): string => op.toLowerCase().replace(/^svfop_|_n$/g, '');

/** A bare name in ORDER BY refers to the output column of that name, if any, so it needs no column check. */
function sortsToCheck({ sortClause = [], targetList = [] }: ast.SelectStmt): unknown[] {
  const outputs = targetList.map((target) => field(target, 'ResTarget', 'name'));
  return sortClause.map((sort) => {
    const [name, more] = stringsOf(field(sort, 'SortBy', 'node', 'ColumnRef', 'fields'));
    return name && more === undefined && outputs.includes(name) ? { useOp: field(sort, 'SortBy', 'useOp') } : sort;
  });
}

/** The `*` in `EXISTS (SELECT * …)` reads nothing, unless DISTINCT, GROUP BY or ORDER BY can refer to it. */
function withoutUnusedStar(link: ast.SubLink): unknown {
  const select = field(link.subselect, 'SelectStmt') as ast.SelectStmt;
  if (link.subLinkType !== 'EXISTS_SUBLINK' || select.distinctClause || select.groupClause || select.sortClause)
    return link;
  const targetList = select.targetList?.filter(
    (target) => !field(target, 'ResTarget', 'val', 'ColumnRef', 'fields', 0, 'A_Star'),
  );
  return { SelectStmt: { ...select, targetList } };
}
