import { readFileSync } from 'node:fs';
import { strFromU8, unzipSync } from 'fflate';
import { expect, test } from 'vitest';
import { LINKING, RIGHT, SHOP } from '../../support/shop.js';
import { embedded, errorWith } from '../../support/warehouse.js';

test('sql verify gives its findings as data, exits 1 if there is one, and names what is wrong with a linking', async () => {
  const files = {
    'linking.json': JSON.stringify(LINKING),
    'right.sql': RIGHT,
    'wrong.sql': 'select 42',
    'bad.json': '{"tables": []}',
  };
  const place = await embedded(SHOP, {}, { files });
  const verified = (linking, sql) => place.cli(`sql verify --linking ${linking} --file ${sql} --json`);
  expect(verified('linking.json', 'right.sql')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/"ok": ?true/),
  });
  const { status, stdout } = verified('linking.json', 'wrong.sql');
  expect([status, JSON.parse(stdout).findings[0]]).toMatchObject([
    1,
    { kind: 'no_table', message: expect.stringContaining('no table') },
  ]);
  expect(verified('bad.json', 'right.sql')).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/bad.json.*candidates/s),
  });
});

test('an export to .xlsx is a workbook with numbers and dates, in which text stays text', async () => {
  const place = await embedded(SHOP);
  const sql = `select * from (values ('=1+1', 1.50, '01234', date '2025-01-02', 12345678901234567890, E'a\\001_x0041_<b>'), (null, -2, '7', null, 1, '')) v`;
  expect(JSON.parse(place.cli(['sql', 'export', sql, '--out', 'out.XLSX', '--json']).stdout)).toEqual({
    file: 'out.XLSX',
    rows: 2,
  });
  const parts = unzipSync(readFileSync(place.path('out.XLSX')));
  const [sheet, strings] = ['xl/worksheets/sheet1.xml', 'xl/sharedStrings.xml'].map((name) => strFromU8(parts[name]));
  expect(sheet).not.toContain('<f>');
  expect(
    [...sheet.matchAll(/<c r="([A-F])2"([^>]*)><v>([^<]*)/g)].map(([, , type, value]) =>
      type.includes('"s"') ? 'text' : value,
    ),
  ).toEqual(['text', '1.5', 'text', '45659', 'text', 'text']);
  for (const text of ['>=1+1<', '>01234<', '>12345678901234567890<', 'a_x0001__x005F_x0041_&lt;b'])
    expect(strings).toContain(text);
  expect(place.cli(['sql', 'export', "select repeat('a', 40000) as long", '--out', 'long.xlsx'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('column long'),
  });
  expect(place.cli(['sql', 'export', 'select 1', '--out', 'old.xls'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('.csv or .xlsx'),
  });
});

test('the workspaces are listed, and a table is described with its NULLs, distinct values and ranges', async () => {
  const other = 'relational:\n  transport: embedded\n  load: [../db.sql]\n  values: { per_column: 0 }\n';
  const place = await embedded(
    SHOP,
    {},
    { files: { 'teams/other.yml': other, 'scenarios/a/workspace.yaml': other, 'notes.yaml': 'a: 1' } },
  );
  expect(place.json('sql workspaces')).toEqual([
    { file: place.path('teams/other.yml'), default: false },
    { file: place.path('workspace.yaml'), default: true },
  ]);
  expect(place.cli('sql schema orders').stdout).toMatch(
    /`refunded`.*17% NULL, 2 distinct, from 0 to 10\n.*no NULL, 6 distinct, from 2024-12-31 to 2026-01-01/,
  );
  expect(place.cli('sql schema orders --workspace teams/other.yml').stdout).toMatch(/17% NULL, 2 distinct\n/);
});

const node = (name, more) => ({
  resource_type: 'model',
  unique_id: `model.shop.${name}`,
  name,
  alias: name,
  schema: 'dev_ann',
  ...more,
});
const tested = (kwargs, more) => ({ resource_type: 'test', test_metadata: { name: 'relationships', kwargs }, ...more });
const MANIFEST = {
  metadata: { dbt_schema_version: 'https://schemas.getdbt.com/dbt/manifest/v12.json' },
  nodes: {
    a: node('clients', {
      alias: 'Customers',
      description: 'Everybody who has bought',
      columns: {
        name: { name: 'NAME', description: 'Their surname' },
        id: { name: 'id', description: 'Not the secret_code' },
      },
    }),
    b: node('items', {
      columns: {
        q: { name: 'quantity', constraints: [{ type: 'foreign_key', to: "ref('clients', v=2)", to_columns: ['id'] }] },
      },
    }),
    c: node('missing', { description: 'It was never built' }),
    d: tested({
      column_name: 'customer_id',
      to: 'ref("shop", "clients")',
      field: 'id',
      model: "{{ get_where_subquery(source('app', 'list')) }}",
    }),
    e: tested({ column_name: 'price', to: "ref('missing')", field: 'id' }, { attached_node: 'model.shop.items' }),
  },
  sources: {
    s: { resource_type: 'source', source_name: 'app', name: 'list', identifier: 'order_list', schema: 'public' },
  },
};

test("a dbt manifest's descriptions and relationships are used, except about what is excluded", async () => {
  const relational = { dbt: 'manifest.json', exclude: ['*.secret_code'] };
  const place = await embedded(
    `${SHOP} alter table customers rename secret to secret_code`,
    { relational },
    { files: { 'manifest.json': `\ufeff${JSON.stringify(MANIFEST)}` } },
  );
  const tables = Object.fromEntries((await place.workspace.tables()).map((table) => [table.name, table]));
  expect([tables.customers.comment, ...tables.customers.columns.slice(0, 2).map(({ comment }) => comment)]).toEqual([
    'Everybody who has bought',
    undefined,
    'Their surname',
  ]);
  const keysOf = ({ keys }) => keys.map(({ columns, target }) => `${columns} ${target.table}`);
  expect([keysOf(tables.order_list), keysOf(tables.items)]).toEqual([
    ['customer_id public.customers'],
    ['order_id public.orders', 'quantity public.customers'],
  ]);
  expect((await place.workspace.search('surnames', { kind: 'columns' }))[0].id).toBe('public.customers.name');
  expect((await place.workspace.sources.catalog()).isManifestUnused).toBe(false);
  place.write('manifest.json', JSON.stringify({ metadata: MANIFEST.metadata, nodes: {} }));
  expect(place.json('sql db check').warnings).toContainEqual(expect.stringContaining('dbt manifest'));
  place.write('manifest.json', '{"metadata": {');
  await expect((await place.open()).tables()).rejects.toMatchObject(errorWith('invalid', /manifest.json.*dbt parse/s));
});
