import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyManifest } from '../../../src/sql/knowledge/dbt.ts';
import { changedJson, fuzzing, spliced, textOf } from '../../support/fuzz.js';
import { project, useQuickFolders } from '../../support/project.js';

useQuickFolders();

const model = (name, more) => ({ resource_type: 'model', unique_id: `model.${name}`, name, schema: 'public', ...more });
const MANIFEST = {
  metadata: { dbt_schema_version: 'https://schemas.getdbt.com/dbt/manifest/v12.json' },
  nodes: {
    a: model('orders', {
      description: 'What was bought',
      columns: {
        id: { name: 'id', description: 'Its number' },
        b: { name: 'buyer', constraints: [{ type: 'foreign_key', to: "ref('people', v=2)", to_columns: ['id'] }] },
      },
      constraints: [{ type: 'foreign_key', columns: ['seller'], to: "source('app', 'shops')", to_columns: ['id'] }],
    }),
    b: model('people', { alias: 'People', relation_name: '"db"."public"."people"' }),
    c: {
      resource_type: 'test',
      attached_node: 'model.people',
      test_metadata: { name: 'relationships', kwargs: { column_name: 'buyer', to: 'ref("orders")', field: 'id' } },
    },
  },
  sources: { s: { resource_type: 'source', source_name: 'app', name: 'shops', identifier: 'shops', schema: 'public' } },
};
const TEXT = JSON.stringify(MANIFEST);
const [TABLES, COLUMNS] = [
  ['orders', 'people', 'shops'],
  ['id', 'buyer', 'seller'],
];

/** The tables with a manifest applied, or the error that refused it. */
function applied(place, text) {
  const tables = TABLES.map((name) => ({
    ...{ id: name, schema: 'public', name, keys: [] },
    columns: COLUMNS.map((column) => ({ name: column, quoted: column })),
  }));
  place.write('manifest.json', text);
  try {
    applyManifest(place.path('manifest.json'), tables);
    return { tables };
  } catch (error) {
    return { error };
  }
}
const REFUSED = { code: 'invalid', message: expect.stringContaining('not a complete dbt manifest') };

test('a manifest is applied only if it is whole', () => {
  const place = project();
  expect(applied(place, TEXT).tables.map(({ keys }) => keys.length)).toEqual([2, 1, 0]);
  for (let length = 0; length < TEXT.length; length++)
    expect(applied(place, TEXT.slice(0, length)).error).toMatchObject(REFUSED);
});

test('a changed manifest is refused, or gives comments and keys that fit the tables', { timeout: 3_600_000 }, () => {
  const place = project();
  const pieces = textOf([...new Set(TEXT.split(/(\W)/))], 3);
  const texts = fc.oneof({ arbitrary: changedJson(MANIFEST), weight: 3 }, spliced(TEXT, 10, pieces));
  const property = fc.property(texts, (text) => {
    const { error, tables = [] } = applied(place, text);
    if (error) expect(error).toMatchObject(REFUSED);
    for (const { comment = '' } of tables.flatMap((table) => [table, ...table.columns]))
      expect(comment).toBeTypeOf('string');
    for (const { columns, target } of tables.flatMap(({ keys }) => keys)) {
      expect([TABLES, COLUMNS]).toEqual([
        expect.arrayContaining([target.table]),
        expect.arrayContaining([...columns, ...target.columns]),
      ]);
      expect(target.columns).toHaveLength(columns.length);
    }
  });
  fc.assert(property, fuzzing(1000));
});
