import { RunthroughError } from '../../base/errors.js';
import { quoteLiteral } from '../db/database.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { columnId } from '../schema/table.js';
import { expressionsOf } from '../syntax/lineage.js';
import { applyFunctions, type ComparedLiteral, literalsComparedBy } from '../syntax/literals.js';
import { constantOf, nodeAs, partsOf } from '../syntax/nodes.js';
import { parseSelect } from '../syntax/parse.js';
import { ResolvedQuery } from '../syntax/resolve.js';

const NUMBER = /^-?\d+(\.\d+)?$/;

/**
 * A query with other values. Each change is `NAME=VALUE`, where the name is a value that the query has, or a column that
 * it compares with just one. Only those constants change, and the new ones are quoted.
 */
export async function substituteValues(sql: string, changes: string[], catalog: SchemaCatalog): Promise<string> {
  const query = new ResolvedQuery((await parseSelect(sql)).tree, (schema, name) => catalog.relation(schema, name));
  const nodes = query.blocks.flatMap(expressionsOf).flatMap((node) => partsOf(node));
  const compared = nodes.flatMap((node) => literalsComparedBy(query, node));
  // A bare number may also be a position, a scale or a limit, so it counts only where it is an operand of a comparison.
  const operands = nodes.flatMap((node) => {
    const { name, lexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
    return /[=<>]|BETWEEN/.test(JSON.stringify(name ?? ''))
      ? [lexpr, ...(nodeAs(rexpr, 'List')?.items ?? [rexpr])].filter((side) => side !== undefined)
      : [];
  });
  const constants = [
    ...nodes.filter((node) => nodeAs(node, 'A_Const')?.sval),
    ...operands,
    ...compared.map(({ node }) => node),
  ];
  const replacements = new Map<number, string>();
  for (const change of changes) {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(change) ?? [];
    if (name === undefined)
      throw new RunthroughError(
        'usage',
        `"${change}" is not NAME=VALUE. Give a column or the old value, and the new one.`,
      );
    const byValue = constants.filter((node) => constantOf(node) === name);
    for (const node of byValue.length > 0 ? byValue : literalsOfColumn(name, compared).map((literal) => literal.node)) {
      const { location = 0, sval } = nodeAs(node, 'A_Const') ?? {};
      // A column under lower() would never equal a new value with capitals.
      const text = applyFunctions(value, compared.find((literal) => literal.node === node)?.functions ?? []);
      replacements.set(location, !sval && NUMBER.test(value) ? ` ${value}` : quoteLiteral(text));
    }
  }

  const { tokens } = await (await import('libpg-query')).scan(sql);
  let bytes = Buffer.from(sql);
  for (const [start, text] of [...replacements].sort(([a], [b]) => b - a)) {
    // A negative number is two tokens.
    const { end = start } = tokens.find((token) => token.start >= start && !/^[-(]$/.test(token.text)) ?? {};
    bytes = Buffer.concat([bytes.subarray(0, start), Buffer.from(text), bytes.subarray(end)]);
  }
  return bytes.toString();
}

function literalsOfColumn(name: string, compared: ComparedLiteral[]): ComparedLiteral[] {
  const own = compared.filter(({ column }) =>
    `.${columnId(column.table, column.column).replaceAll('"', '')}`
      .toLowerCase()
      .endsWith(`.${name.replaceAll('"', '').toLowerCase()}`),
  );
  const listed = (some: ComparedLiteral[]): string[] => [
    ...new Set(some.map(({ column, text }) => `${column.column.name} with ${quoteLiteral(text)}`)),
  ];
  if (listed(own).length === 1) return own;
  const problem =
    own.length > 0
      ? `${name} is compared with several values, so name the old value in its place.`
      : `The query has no value ${name}, and compares no such column with one.`;
  throw new RunthroughError(
    'usage',
    `${problem} It compares ${listed(own.length > 0 ? own : compared).join(', ') || 'nothing'}.`,
  );
}
