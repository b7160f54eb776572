import { readdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { render } from '../../../src/sql/schema/render.ts';
import { ollama } from '../../support/fake-services.js';
import { database, embedded, errorWith, opened, SERVER } from '../../support/warehouse.js';

const SQL = `create schema shop; create schema zoo;
  create table shop.customers (id int primary key, custjoindate date, town varchar(40), notes text);
  comment on table shop.customers is 'Those who buy'; comment on column shop.customers.town is 'Where they live';
  create table shop.products (id int primary key, title text, tags text[] default '{gold,東京都}');
  create table shop.xref (customer_id int references shop.customers, product_id int, primary key (customer_id, product_id));
  create table zoo.animals (title text, blood text, ${Array.from({ length: 14 }, (_, n) => `place_${n} text default 'ZURICH'`)});
  insert into shop.customers values (1, '2025-01-02', 'Zürich', repeat('A long note. ', 30)), (2, null, 'Zürich', null), (3, null, 'Łódź', null);
  insert into shop.products values (1, 'Catheter ablation, left atrium'), (2, 'Cryoablation'), (3, 'Relation');
  insert into zoo.animals values ('Okapi', 'A+'), ('Tapir', 'A-');`;

describe('values', () => {
  const found = async (text, more, settings) =>
    (await embedded(SQL, settings)).workspace.search(text, { kind: 'values', ...more });

  test.each(['zurich', 'Zuirch', 'zu\u0308rich ', 'customers in Zürich'])(
    '%j is found in every column that holds it',
    async (text) => {
      const hits = await found(text);
      expect(hits).toHaveLength(15);
      expect(hits).toContainEqual(
        expect.objectContaining({ schema: 'shop', table: 'customers', column: 'town', value: 'Zürich', count: 2 }),
      );
      expect(await found(text, { limit: 3 })).toHaveLength(3);
    },
  );

  test.each([
    ['lodz', ['Łódź']],
    ['ablation', ['Catheter ablation, left atrium', 'Cryoablation', 'Relation']],
    ['ablaton', ['Catheter ablation, left atrium', 'Cryoablation']],
    ['atrium catheter', ['Catheter ablation, left atrium']],
    ['a-', ['A-', 'A+']],
    ['gold', ['gold']],
    ['東京', ['東京都']],
    ['long note', []],
    ['"; drop', []],
    [' ', []],
  ])('%j gives %j', async (text, values) => {
    expect((await found(text)).map(({ value }) => value)).toEqual(values);
  });

  test('only the most frequent are kept', async () => {
    const settings = { relational: { values: { per_column: 1 } } };
    expect([await found('Łódź', {}, settings), (await found('Zürich', {}, settings)).length]).toEqual([[], 15]);
  });
});

test.each([
  ['Which customers have products?', 'tables', ['customers', 'products', 'xref']],
  ['Where do they live?', 'tables', ['customers']],
  ['How heavy is an okapi?', 'tables', ['animals']],
  ['When did each customer join?', 'columns', ['custjoindate']],
])('%j finds its %s', async (text, kind, names) => {
  const hits = await (await embedded(SQL)).workspace.search(text, { kind, limit: names.length });
  expect(hits.map(({ table, column }) => column ?? table).sort()).toEqual(names);
});

test('an unknown kind and a bad limit are refused', async () => {
  const { workspace } = await embedded(SQL);
  await expect(workspace.search('x', { kind: 'table' })).rejects.toMatchObject(
    errorWith('usage', /"table".*"tables"\?/),
  );
  await expect(workspace.search('x', { limit: 0 })).rejects.toMatchObject(errorWith('usage', 'limit'));
});

test('the schema is rendered in three forms', async () => {
  const { workspace } = await embedded(SQL);
  const tables = (await workspace.tables()).filter(({ name }) => name === 'customers' || name === 'xref');
  const as = async (format) => render(format, 'shop', tables, await workspace.examples());
  expect(await as('mschema')).toBe(`【DB_ID】 shop
【Schema】
# Table: shop.customers, Those who buy
[
(id:INTEGER, Primary Key, Examples: [1, 2, 3]),
(custjoindate:DATE, Examples: [2025-01-02]),
(town:CHARACTER VARYING, Where they live, Examples: [Zürich, Łódź]),
(notes:TEXT)
]
# Table: shop.xref
[
(customer_id:INTEGER, Primary Key),
(product_id:INTEGER, Primary Key)
]
【Foreign keys】
shop.xref.customer_id=shop.customers.id`);
  expect(await as('markdown')).toMatch(
    /Where they live; such as 'Zürich', 'Łódź'.*references shop.customers \(id\).*- primary key \(customer_id, product_id\)/s,
  );
  expect(JSON.parse(await as('json')).tables[0].columns[2]).toMatchObject({
    type: 'character varying(40)',
    examples: ['Zürich', 'Łódź'],
  });
});

test('the index is stored out of git, is rebuilt if damaged, and drops what is later excluded', async () => {
  const place = await embedded(SQL);
  const seen = [];
  expect(
    (await place.workspace.index({ onProgress: (_, done, total) => seen.push(`${done}/${total}`) })).read,
  ).toHaveLength(4);
  expect([seen.join(), place.read('.runthrough/.gitignore')]).toEqual(['0/4,1/4,2/4,3/4,4/4', '*\n']);
  expect((await (await place.open()).index()).read).toEqual([]);
  const file = place.path(`.runthrough/sql/${readdirSync(place.path('.runthrough/sql'))}/values.bin`);
  writeFileSync(file, 'torn');
  expect((await (await place.open()).index()).read).toHaveLength(4);
  place.write('workspace.yaml', {
    relational: { transport: 'embedded', load: ['db.sql'], exclude: ['*.title', 'typo'] },
  });
  const again = await place.open();
  expect([await again.search('Okapi', { kind: 'values' }), place.read(file).includes('Okapi')]).toEqual([[], false]);
  expect((await again.index()).warnings).toEqual([expect.stringContaining('"typo"')]);
});

test.skipIf(!SERVER)(
  'on a server, only the tables whose data changed are read again, and one that fails stops no other',
  async () => {
    const db = await database(
      `${SQL} create view zoo.titles as select title from zoo.animals; create materialized view zoo.later as select 'x' x with no data;`,
    );
    const place = await opened({ relational: { transport: 'direct', url: await db.login() } });
    expect((await place.workspace.index()).warnings).toEqual([expect.stringMatching(/zoo.later.x.*populated/)]);
    await db.run("update zoo.animals set title = 'Quokka' where title = 'Tapir'; refresh materialized view zoo.later");
    const workspace = await place.open();
    expect((await workspace.index()).read).toEqual(['zoo.animals', 'zoo.later', 'zoo.titles']);
    const counts = [];
    for (const text of ['Quokka', 'Tapir', 'Łódź'])
      counts.push((await workspace.search(text, { kind: 'values' })).length);
    expect(counts).toEqual([2, 0, 1]);
  },
);

describe('evidence and formulas', () => {
  const withFiles = async (files) => (await embedded(SQL, {}, { files })).workspace;

  test('a note is found by the passage, and a formula unless it was rejected', async () => {
    const workspace = await withFiles({
      'evidence/sub/notes.md':
        '\ufeff---\r\ntitle: x\r\n---\r\nOpening words.\r\n\r\nRefunds\r\n===\r\nA refund is negative.\r\n```\r\n# no heading\r\n```\r\n## Towns\r\nAs typed.',
      'formulas/net.md':
        '---\nconcept: net refund\ncolumns: shop.customers.id\nstatus: Approved\nsources: [handbook]\nowner: finance\n---\nAfter tax.\n```sql\na - b;\n```\n',
      'formulas/bare.sql': '---\nconcept: gross refund\n---\na + b\n',
      'formulas/old.md': '---\nconcept: old refund\nstatus: rejected\n---\na',
      'formulas/README.md': 'No formula.',
    });
    expect(await workspace.search('refunds', { kind: 'evidence' })).toMatchObject([
      { id: 'sub/notes.md#Refunds', text: 'A refund is negative.\n```\n# no heading\n```' },
    ]);
    expect((await workspace.search('net refunds', { kind: 'formula' })).map(({ formula }) => formula)).toEqual([
      {
        concept: 'net refund',
        columns: ['shop.customers.id'],
        status: 'approved',
        sources: ['handbook'],
        sql: 'a - b',
        about: 'After tax.',
        file: 'net.md',
      },
      { concept: 'gross refund', columns: [], status: 'draft', sources: [], sql: 'a + b', about: '', file: 'bare.sql' },
    ]);
  });
});

describe('what the team has written ranks the tables and columns that it names', () => {
  const QUESTION = 'How many regulars are there?';
  const best = async (workspace, kind, options) =>
    (await workspace.search(QUESTION, { kind, limit: 1, ...options })).map(({ id }) => id);
  const memory = (type, subject, detail) => ({ type, subject, detail, rationale: '', question: QUESTION, run: 'r' });
  const NOTE = { 'evidence/terms.md': '# Regulars\nThey have a `town` in shop.customers.\n# Pets\nSee zoo.animals.' };

  test.each([
    ['a note', NOTE],
    ['a formula', { 'formulas/a.sql': '---\nconcept: regular\ncolumns: shop.customers.town\n---\ntown is not null' }],
  ])('%s', async (_, files) => {
    expect(await best((await embedded(SQL)).workspace, 'tables')).toEqual([]);
    const { workspace } = await embedded(SQL, {}, { files });
    expect(await best(workspace, 'tables')).toEqual(['shop.customers']);
    expect(await best(workspace, 'columns')).toEqual(['shop.customers.town']);
  });

  test('an approved query or another decision, but nothing that was rejected or forgotten', async () => {
    const files = { 'formulas/a.sql': '---\nconcept: regular\nstatus: rejected\n---\nzoo.animals.blood' };
    const { workspace } = await embedded(SQL, {}, { files });
    await workspace.memory.save(memory('concept_formula_rejected', 'regular', 'zoo.animals.blood'));
    expect(await best(workspace, 'tables')).toEqual([]);
    const sql = "select c.town from shop.customers c where 'zoo.animals' <> '' -- from zoo.animals";
    const { id } = await workspace.memory.save(memory('sql_approved', 'the query', sql));
    expect(await best(workspace, 'columns')).toEqual(['shop.customers.town']);
    expect(await best(workspace, 'tables', { limit: 9 })).toEqual(['shop.customers', 'shop.xref', 'shop.products']);
    await workspace.memory.forget(id);
    await workspace.memory.save(memory('table_promoted', 'shop.products', ''));
    expect(await best(workspace, 'tables')).toEqual(['shop.products']);
  });

  test('a store that is down and a broken formula each warn once, and the rest still counts', async () => {
    const { server, url } = await ollama();
    server.close();
    const files = { ...NOTE, 'formulas/a.md': 'No front matter.' };
    const { workspace, ...place } = await embedded(SQL, { vector_db: { rest: { url, api_key: 'dummy' } } }, { files });
    const warnings = [];
    const onWarning = (text) => warnings.push(text);
    expect(await best(workspace, 'tables', { onWarning })).toEqual(['shop.customers']);
    expect(warnings.splice(0)).toEqual([
      expect.stringMatching(/without formulas.*front matter/s),
      expect.stringMatching(/without memory.*cannot be reached/s),
    ]);
    place.write('formulas/a.md', '---\nconcept: other\n---\n1');
    expect(await workspace.search(QUESTION, { onWarning })).toContainEqual(
      expect.objectContaining({ kind: 'evidence' }),
    );
    expect(warnings).toHaveLength(1);
    await expect(workspace.search(QUESTION, { kind: 'memory' })).rejects.toMatchObject({ code: 'service' });
  });
});

test('an index or a workspace of a newer format is refused untouched', async () => {
  const place = await embedded(SQL, { schema_version: 1 });
  await place.workspace.index();
  const file = `.runthrough/sql/${readdirSync(place.path('.runthrough/sql'))}/values.bin`;
  expect(place.read(file)).toMatch(/^runthrough values 1\n/);
  place.write(file, 'runthrough values 2\nunknown');
  await expect((await place.open()).index()).rejects.toMatchObject({ code: 'newer' });
  await expect((await place.open()).search('Okapi')).rejects.toMatchObject({ code: 'newer' });
  expect(place.read(file)).toBe('runthrough values 2\nunknown');
  place.write('workspace.yaml', { schema_version: 2, warehouses: [] });
  await expect(place.open()).rejects.toMatchObject({ code: 'newer' });
});
