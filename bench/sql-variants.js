// Harder forms of a pooled set, as warehouses have them. Each is made by altering the loaded database.
import { createHash } from 'node:crypto';
import { workspaceOf } from './sql-sets.js';

const quote = (name) => `"${name.replaceAll('"', '""')}"`;
const hashOf = (text) => createHash('sha256').update(text).digest('hex');

/** Each word keeps its first letter and its consonants: `patient_address` becomes `ptnt_addrss`. */
const withoutVowels = (name) => name.replace(/(?<=\p{L})[aeiou]/gu, '');

/** Numbers the names that clash. The order is that of a hash, so a number says nothing about a table's database. */
function distinctNames(items, idOf, nameOf, scopeOf) {
  const [names, taken] = [new Map(), new Set()];
  for (const item of items.toSorted((a, b) => hashOf(idOf(a)).localeCompare(hashOf(idOf(b))))) {
    let name = nameOf(item);
    for (let number = 2; taken.has(`${scopeOf(item)}.${name}`); number++) name = `${nameOf(item)}_${number}`;
    taken.add(`${scopeOf(item)}.${name}`);
    names.set(item, name);
  }
  return names;
}

/**
 * Opens a variant of the workspace `pool`, which has `tables`. `flat` puts every table in one schema and drops the keys,
 * and `short` drops the vowels from the names of tables and columns. `renamed` maps each `schema.table` and
 * `schema.table.column` of the pooled set, in lower case, to its name in the variant.
 */
export async function variantOf(folder, pool, tables, { flat, short }) {
  const spell = ({ name }) => (short ? withoutVowels(name) : name);
  const schemaOf = ({ schema }) => (flat ? 'warehouse' : schema);
  const tableNames = distinctNames(tables, ({ id }) => id, spell, schemaOf);
  const renamed = new Map();
  const [aside, back] = [[], []];
  for (const [at, table] of tables.entries()) {
    const [before, after] = [`${table.schema}.${table.name}`, `${schemaOf(table)}.${tableNames.get(table)}`];
    renamed.set(before.toLowerCase(), after);
    const columnNames = distinctNames(
      table.columns,
      ({ name }) => name,
      spell,
      () => '',
    );
    for (const [{ name }, next] of columnNames) renamed.set(`${before}.${name}`.toLowerCase(), `${after}.${next}`);
    // Everything first gets a temporary name, since a new name may be the old name of something else.
    const temporary = `${table.schema}.moved_${at}`;
    const changed = [...columnNames].filter(([{ name }, next]) => name !== next);
    aside.push(
      `alter table ${table.id} rename to moved_${at}`,
      ...changed.map(([{ quoted }], n) => `alter table ${temporary} rename ${quoted} to moved_${n}`),
      ...changed.map(([, next], n) => `alter table ${temporary} rename moved_${n} to ${quote(next)}`),
    );
    // A copy has no keys.
    if (flat) back.push(`create table warehouse.${quote(tableNames.get(table))} as table ${temporary}`);
    else back.push(`alter table ${temporary} rename to ${quote(tableNames.get(table))}`);
  }
  const schemas = [...new Set(tables.map(({ schema }) => schema))];
  const statements = flat
    ? [...aside, 'create schema warehouse', ...back, `drop schema ${schemas} cascade`]
    : [...aside, ...back];
  const files = [...pool.config.relational.load, { sql: statements.join(';\n') }];
  return { workspace: await workspaceOf(folder, files), renamed };
}
