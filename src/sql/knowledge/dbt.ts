import { readFileSync } from 'node:fs';
import { field, listAt, textAt, textsAt, tryParseJson } from '../../base/json.js';
import { bytesToText } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';
import type { Table } from '../schema/table.js';

/** A foreign key as dbt states it. `to` is `ref('model')`, `source('name', 'table')` or a relation's name. */
type Relationship = { from: unknown; columns: string[]; to: string; toColumns: string[] };

const entriesAt = (value: unknown, key: string): unknown[] => Object.values(field(value, key) ?? {});
/** dbt keeps a name as its author typed it, and PostgreSQL may have folded it. */
const isNamed = (name: string, written: string): boolean =>
  name.toLowerCase() === written.replaceAll('"', '').toLowerCase();

/**
 * Adds what a dbt `manifest.json` says to tables: descriptions where there is no comment, and relationships as foreign
 * keys. Returns whether it names any of them.
 */
export function applyManifest(file: string, tables: Table[]): boolean {
  const manifest = tryParseJson(bytesToText(readFileSync(file)));
  if (!textAt(manifest, 'metadata', 'dbt_schema_version').includes('manifest'))
    throw new InvalidInput([
      {
        file,
        message: 'this is not a complete dbt manifest.',
        remedy: 'Run "dbt parse", and name its target/manifest.json.',
      },
    ]);
  const nodes = [...entriesAt(manifest, 'nodes'), ...entriesAt(manifest, 'sources')];
  const relations = nodes.filter((node) => /^(model|seed|snapshot|source)$/.test(textAt(node, 'resource_type')));
  const tableOf = tableFinder(tables);
  for (const node of relations) {
    const table = tableOf(node);
    if (table) table.comment ||= textAt(node, 'description').trim() || undefined;
    for (const described of table ? entriesAt(node, 'columns') : []) {
      const column = table?.columns.find(({ name }) => isNamed(name, textAt(described, 'name')));
      if (column) column.comment ||= textAt(described, 'description').trim() || undefined;
    }
  }
  const nodeOf = nodeFinder(relations);
  for (const { from, columns, to, toColumns } of [
    ...nodes.flatMap((node) => testedBy(node, nodeOf)),
    ...relations.flatMap(constraintsOf),
  ]) {
    const [table, other] = [tableOf(from), tableOf(nodeOf(to))];
    const quoted = (owner: Table | undefined, names: string[]): string[] =>
      names.flatMap((written) => owner?.columns.find(({ name }) => isNamed(name, written))?.quoted ?? []);
    const key = {
      kind: 'foreign' as const,
      columns: quoted(table, columns),
      target: { table: other?.id ?? '', columns: quoted(other, toColumns) },
    };
    const isComplete =
      columns.length > 0 && key.columns.length === columns.length && key.target.columns.length === columns.length;
    const isKnown = table?.keys.some(
      (one) => one.columns.join() === key.columns.join() && one.target?.table === other?.id,
    );
    if (isComplete && !isKnown) table?.keys.push(key);
  }
  return relations.some(tableOf);
}

/** A manifest is often built for another schema than the one that is read, so a name that only one table has is enough. */
function tableFinder(tables: Table[]): (node: unknown) => Table | undefined {
  const byName = new Map<string, Table[]>();
  for (const table of tables)
    byName.set(table.name.toLowerCase(), [...(byName.get(table.name.toLowerCase()) ?? []), table]);
  const schemas = new Set(tables.map(({ schema }) => schema.toLowerCase()));
  return (node) => {
    const same =
      byName.get((textAt(node, 'identifier') || textAt(node, 'alias') || textAt(node, 'name')).toLowerCase()) ?? [];
    const schema = textAt(node, 'schema').toLowerCase();
    return schemas.has(schema)
      ? same.find((table) => isNamed(table.schema, schema))
      : same.length === 1
        ? same[0]
        : undefined;
  };
}

/** Finds a node by its id, its relation's name, or an expression with `ref` or `source`. */
function nodeFinder(relations: unknown[]): (reference: string) => unknown {
  const known = new Map<string, unknown>();
  for (const node of relations) {
    const [source, name] = [textAt(node, 'source_name'), textAt(node, 'name')];
    for (const key of [
      textAt(node, 'unique_id'),
      textAt(node, 'relation_name'),
      source ? `source ${source} ${name}` : `ref ${name}`,
    ])
      if (key) known.set(key, node);
  }
  return (reference) => {
    const [, kind, list = ''] = /\b(ref|source)\s*\(([^)]*)/.exec(reference) ?? [];
    const names = [...list.replace(/,\s*v(ersion)?\s*=.*/, '').matchAll(/['"]([^'"]+)['"]/g)].map(([, name]) => name);
    return known.get(kind === undefined ? reference : [kind, ...names.slice(kind === 'ref' ? -1 : 0)].join(' '));
  };
}

function testedBy(node: unknown, nodeOf: (reference: string) => unknown): Relationship[] {
  if (!/^relationships(_where)?$/.test(textAt(node, 'test_metadata', 'name'))) return [];
  const args = field(node, 'test_metadata', 'kwargs');
  const from = nodeOf(textAt(node, 'attached_node')) ?? nodeOf(textAt(args, 'model'));
  return [{ from, columns: [textAt(args, 'column_name')], to: textAt(args, 'to'), toColumns: [textAt(args, 'field')] }];
}

function constraintsOf(node: unknown): Relationship[] {
  const all = [
    ...listAt(node, 'constraints').map((constraint) => ({ constraint, columns: textsAt(constraint, 'columns') })),
    ...entriesAt(node, 'columns').flatMap((column) =>
      listAt(column, 'constraints').map((constraint) => ({ constraint, columns: [textAt(column, 'name')] })),
    ),
  ];
  return all.flatMap(({ constraint, columns }) =>
    textAt(constraint, 'type') === 'foreign_key'
      ? { from: node, columns, to: textAt(constraint, 'to'), toColumns: textsAt(constraint, 'to_columns') }
      : [],
  );
}
