import { readdirSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { render } from '../../../src/sql/schema/render.ts';
import { fuse } from '../../../src/sql/text/scores.ts';
import { findValues, indexValues, valuesOf } from '../../../src/sql/search/value-index.ts';
import { database, embedded, opened, SERVER } from '../../support/warehouse.js';

const SQL = `create schema shop; create schema zoo;
  create table shop.customers (id int primary key, custjoindate date, town varchar(40), notes text);
  comment on table shop.customers is 'Those who buy'; comment on column shop.customers.town is 'Where they live';
  create table shop.products (id int primary key, title text, tags text[] default '{gold,東京都}');
  create table shop.xref (customer_id int references shop.customers, product_id int, primary key (customer_id, product_id));
  create table zoo.animals (title text, blood text, ${Array.from({ length: 14 }, (_, n) => `place_${n} text default 'ZURICH'`)});
  insert into shop.customers values (1, '2025-01-02', 'Zürich', repeat('A long note. ', 30)), (2, null, 'Zürich', null), (3, null, 'Łódź', null);
  insert into shop.products values (1, 'Catheter ablation, left atrium'), (2, 'Cryoablation'), (3, 'Relation');
  insert into zoo.animals values ('Okapi', 'A+'), ('Tapir', 'A-');`;
const indexOf = (values) => indexValues([{ column: 'c', values, counts: values.map(() => 1) }]);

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

  test('any value comes back as it went in, and is found by itself', () => {
    const text = fc.string({
      unit: fc.oneof(fc.constantFrom(...'ab É-'), fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 })),
      minLength: 1,
    });
    fc.assert(
      fc.property(
        fc.uniqueArray(
          text.filter((one) => one.trim() !== ''),
          { minLength: 1 },
        ),
        (values) => {
          const index = indexOf(values);
          expect(valuesOf(index, 0).values).toEqual(values);
          for (const value of values)
            expect(findValues(index, value, 1)[0]).toMatchObject({
              score: 1,
              cells: expect.arrayContaining([expect.objectContaining({ value })]),
            });
        },
      ),
      { seed: 11, numRuns: 150 },
    );
  });

  test('among thousands, each is found with a letter missing, added, wrong or swapped', () => {
    const values = [
      ...new Set(fc.sample(fc.stringMatching(/^[a-z]{7,12}$/), { seed: 5, numRuns: 5000, unbiased: true })),
    ];
    const index = indexOf(values);
    for (const [at, value] of values.slice(0, 200).entries()) {
      const [head, one, two, tail] = [
        value.slice(0, at % 6),
        value[at % 6],
        value[(at % 6) + 1],
        value.slice((at % 6) + 2),
      ];
      for (const middle of [two, `${one}q${two}`, `q${two}`, two + one])
        expect(findValues(index, head + middle + tail, 3).map(({ cells }) => cells[0].value)).toContain(value);
    }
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

test('fusion is by rank, whatever the scale of the scores', () => {
  const list = (scores) => [new Map(Object.entries(scores)), 1];
  expect(fuse([list({ a: 900, b: 800, c: 0 }), list({ b: 0.2, d: 0.1 })])).toEqual([
    ['b', 1 / 12 + 1 / 11],
    ['a', 1 / 11],
    ['d', 1 / 12],
  ]);
});

test('an unknown kind and a bad limit are refused', async () => {
  const { workspace } = await embedded(SQL);
  await expect(workspace.search('x', { kind: 'table' })).rejects.toThrow('Did you mean "tables"?');
  await expect(workspace.search('x', { limit: 0 })).rejects.toThrow('whole number');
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

test('the index is stored out of git, is made again if damaged, and loses what is since excluded', async () => {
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
  expect((await again.index()).warnings).toEqual([expect.stringContaining('"typo" covers nothing')]);
});

test('a changed file of an embedded database shows in the next search', async () => {
  const place = await embedded(SQL);
  await place.workspace.index();
  place.write('db.sql', `${SQL} insert into zoo.animals values ('Quokka');`);
  const workspace = await place.open();
  expect(await workspace.search('quokka', { kind: 'values' }).finally(() => workspace.close())).toHaveLength(1);
});

test.skipIf(!SERVER)(
  'on a server, only the tables whose data changed are read again, and one that fails stops no other',
  async () => {
    const db = await database(
      `${SQL} create view zoo.titles as select title from zoo.animals; create materialized view zoo.later as select 'x' x with no data;`,
    );
    const place = await opened({ relational: { transport: 'direct', url: await db.login() } });
    expect((await place.workspace.index()).warnings).toEqual([
      expect.stringMatching(/zoo.later.x are not indexed.*populated/),
    ]);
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

  test('the faults of all formulas are told at once', async () => {
    const workspace = await withFiles({
      'formulas/a.md': 'select 1',
      'formulas/b.md': '---\nconcept: b\nstatus: rejceted\n---\n1',
      'formulas/c.md': '---\nconcept: c\n---\n',
      'formulas/d.md': '---\nconcept: d\n---\n1',
      'formulas/e.md': '---\nconcept: D\n---\n2',
    });
    await expect(workspace.search('x', { kind: 'formula' })).rejects.toThrow(
      /a.md: it has no front.*b.md:3: status.*"rejected".*c.md: it has no SQL.*e.md: d.md is for "D" too/s,
    );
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
