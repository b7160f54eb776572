import type { Node } from 'libpg-query';
import { field, listAt, textAt } from '../../base/json.js';

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
type NodeBody<Kind extends KeysOf<Node>> = Extract<Node, Record<Kind, unknown>>[Kind];

/** The fields of a node, if it is of this kind. */
export function nodeAs<Kind extends KeysOf<Node>>(node: Node | undefined, kind: Kind): NodeBody<Kind> | undefined {
  return field(node, kind) as NodeBody<Kind> | undefined;
}

/** The values of a list of String nodes. Any other node gives an empty string. */
export const stringsOf = (nodes: unknown): string[] => listAt(nodes).map((node) => textAt(node, 'String', 'sval'));

const isNode = (value: object): value is Node => /^[A-Z]/.test(Object.keys(value)[0] ?? '');

/** The nodes directly inside a value. The SELECT of a subquery is left out. */
export function childrenOf(value: unknown): Node[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (key === 'subselect' || typeof inner !== 'object' || inner === null) return [];
    return isNode(inner) ? [inner] : childrenOf(inner);
  });
}

/** An expression and all of its parts, without those inside its subqueries. */
export function partsOf(node: Node, parts: Node[] = []): Node[] {
  parts.push(node);
  for (const child of childrenOf(node)) partsOf(child, parts);
  return parts;
}

/** A copy of a tree. Where `replace` returns a node, that stands in for the original and is not searched further. */
export function rewrite<T>(tree: T, replace: (node: Node) => Node | undefined): T {
  if (typeof tree !== 'object' || tree === null) return tree;
  if (Array.isArray(tree)) return tree.map((item) => rewrite(item, replace)) as T;
  const replacement = isNode(tree) ? replace(tree) : undefined;
  if (replacement) return replacement as T;
  return Object.fromEntries(Object.entries(tree).map(([key, inner]) => [key, rewrite(inner, replace)])) as T;
}

/** The name of the function that a node calls, without its schema, or an empty string. */
export const functionOf = (node: Node): string => stringsOf(nodeAs(node, 'FuncCall')?.funcname).at(-1) ?? '';

/** The operator of a node, or an empty string. `IN` gives `=`, and `LIKE` gives `~~`. */
export const operatorOf = (node: Node): string => stringsOf(nodeAs(node, 'A_Expr')?.name).at(-1) ?? '';

/** A constant as text. It is undefined for NULL and for any other node. */
export function constantOf(node: Node | undefined): string | undefined {
  const { sval, ival, fval, boolval } = nodeAs(node, 'A_Const') ?? {};
  // The parser omits a zero, an empty string and false.
  if (sval) return sval.sval ?? '';
  if (ival) return String(ival.ival ?? 0);
  return boolval ? String(boolval.boolval ?? false) : fval?.fval;
}

/** The conditions that `AND` joins, at any depth. */
export function conjunctsOf(node: Node | undefined): Node[] {
  const { boolop, args = [] } = nodeAs(node, 'BoolExpr') ?? {};
  return boolop === 'AND_EXPR' ? args.flatMap(conjunctsOf) : node ? [node] : [];
}

/** A reference to a column, with any qualifiers first. */
export const columnRef = (...names: string[]): Node => ({
  ColumnRef: { fields: names.map((sval) => ({ String: { sval } })) },
});

/** `TRUE` or `FALSE`. */
export const booleanNode = (value: boolean): Node => ({ A_Const: { boolval: value ? { boolval: true } : {} } });

/** The conjunction of conditions, which is `TRUE` if there are none. */
export function conjunction(conditions: Node[]): Node {
  const args = conditions.flatMap(conjunctsOf);
  return args.length > 1 ? { BoolExpr: { boolop: 'AND_EXPR', args } } : (args[0] ?? booleanNode(true));
}

/** A binary operator's expression. */
export const operation = (lexpr: Node, sval: string, rexpr: Node): Node => ({
  A_Expr: { kind: 'AEXPR_OP', name: [{ String: { sval } }], lexpr, rexpr },
});

/** An item of a select list. */
export const target = (val: Node, name?: string): Node => ({ ResTarget: { name, val } });

/** `IS NULL`. COALESCE makes the deparser keep its operand in parentheses. */
export const isNull = (node: Node): Node => ({
  NullTest: { arg: { CoalesceExpr: { args: [node] } }, nulltesttype: 'IS_NULL' },
});
