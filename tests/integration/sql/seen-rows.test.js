import { describe, expect, test } from 'vitest';
import { HAS_ITEMS, LINKING, NET, SHIPPED, SHOP } from '../../support/shop.js';
import { ASK, asked, linked, YES } from '../../support/sql-run.js';
import { database, embedded, opened, SERVER } from '../../support/warehouse.js';

const textOf = (views) => views.map(({ title, body }) => `${title}: ${body}`).join('\n');

test('the review of a linking has the assumptions, and marks a join that follows no key', async () => {
  const joins = [
    ...LINKING.joins,
    { left: 'items.order_id', right: 'payments.order_id' },
    { left: 'items.quantity', right: 'orders.id' },
  ];
  const run = await linked(await embedded(SHOP), {
    ...LINKING,
    candidates: [...LINKING.candidates, { table: 'payments' }],
    joins,
  });
  const { views } = (await run.status()).review;
  expect(views[0].body).toContain('In euros.');
  expect(views.find(({ title }) => title === 'Joins').table.rows.map((row) => row[2])).toEqual([
    'foreign key',
    'both refer to public.orders.id',
    'FOLLOWS NO KEY',
  ]);
});

test.each([
  [
    `select id, ${NET} as net from orders where state = 'Shipped'`,
    ['It ran at 20', 'A NULL drops 1 row from the filter state =', 'Totals over all rows: net 147.'],
  ],
  [
    `select sum(total - refunded) from orders where state = 'Shipped'`,
    ['The formula for net is not used', 'total - refunded is NULL in 1 row'],
  ],
  [`select ${NET} from orders where state = 'Shipped' and id < 0`, ['The result is empty.']],
  [`select ${NET} from orders where state <> 'Shipped'`, ["It leaves out what has public.orders.state = 'Shipped'."]],
  [
    `select ${NET} from orders where state = 'Shipped' and id not in (select refunded from orders)`,
    ['A NULL drops 4 rows from the filter NOT'],
  ],
  [
    `select ${NET} from orders, items where id = order_id and state = 'Shipped' and kind = 'pen'`,
    ["also filters on public.items.kind = 'pen'"],
  ],
])('beside the preview of %s', async (sql, notes) => {
  const run = await asked(await embedded(SHOP), sql, { ...LINKING, joins: sql.includes('items') ? LINKING.joins : [] });
  const shown = textOf((await run.status()).widget_views);
  for (const note of notes) expect(shown).toContain(note);
});

test('where rows may not be seen, no total or value is', async () => {
  const place = await embedded(SHOP, { execution: { allow: [] } });
  const run = await asked(place, `select id, ${NET} as net from orders where state = 'Shipped' and ${HAS_ITEMS}`);
  expect(textOf((await run.status()).widget_views)).not.toMatch(/140|Totals/);
});

test('a confirmed query is saved, and runs again with other values, which stay text', async () => {
  const sql = `select id /* é */ from orders where state = 'Shipped' and total > -1 and ${NET} < 900 and ${HAS_ITEMS} order by 1`;
  const run = await asked(await embedded(SHOP), sql);
  expect(run.cli('sql save r')).toMatchObject({ status: 1, stderr: expect.stringContaining('no confirmed') });
  await run.play([YES, ['complete'], ['complete']]);
  const { id } = run.json('sql save r');
  expect(run.json('sql memory list')).toMatchObject([{ id, subject: 'The net total?', detail: sql }]);
  const rows = (...args) => JSON.parse(run.cli(['sql', 'query', '--json', ...args]).stdout).rows.join();
  expect(rows('--run', 'r')).toBe('1,2');
  expect(rows('--saved', id, '--set', 'orders.state=Cancelled', '900=1000')).toBe('3');
  expect(rows('--saved', id, '--set', 'total=60')).toBe('1');
  expect(rows('--run', 'r', '--set', "Shipped=x' or '1' = '1")).toBe('');
  expect(run.cli(['sql', 'query', '--run', 'r', '--set', 'colour=red'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("state with 'Shipped'"),
  });

  expect(run.json('sql save r --formula NET')).toMatchObject({ changed: true });
  expect(run.json('sql evidence').formulas).toMatchObject([
    { concept: 'net', sql: NET, status: 'approved', columns: ['public.orders.refunded', 'public.orders.total'] },
  ]);
  run.write('formulas/net.md', '---\nconcept: net\n---\ntotal');
  expect([run.cli('sql save r --formula net').status, run.read('formulas/net.md')]).toEqual([
    2,
    '---\nconcept: net\n---\ntotal',
  ]);
});

describe.runIf(SERVER)('on live data', () => {
  async function live() {
    const db = await database(SHOP);
    return { db, place: await opened({ relational: { transport: 'direct', url: await db.login() } }) };
  }

  test('a spelling that the index lacks is shown to the agent and to the reviewer, with the age of the index', async () => {
    const { db, place } = await live();
    await place.workspace.index();
    await db.run(
      "insert into orders (id, state) values (7, 'shipped '), (8, 'shipped '), (9, 'Shiped'), (10, 'Skipped it')",
    );
    const run = await linked(place, { ...LINKING, values: [SHIPPED] });
    const expected =
      /'shipped ' \(2 rows\) may be another spelling of 'Shipped'.*'Shiped' \(1 row\).*index is under a minute old/s;
    const shown = textOf((await run.status()).review.views);
    expect([shown, shown.includes('Skipped')]).toEqual([expect.stringMatching(expected), false]);
    await run.play([['request_changes', { note: 'Those too.' }]]);
    expect((await run.runtime.call('r', 'sql.search', { text: 'shipped', kind: 'values' })).text).toMatch(expected);
  });

  test('the rows that were confirmed are kept, with the time at which they were seen', async () => {
    const run = await asked((await live()).place);
    const seen = run.read('.runthrough/runs/r/private/preview.json');
    await run.play([YES, ['call', { tool: 'sql.test' }], ['complete']]);
    expect([(await run.status()).phase, run.read('.runthrough/runs/r/private/preview.json')]).toEqual([
      'datamart',
      seen,
    ]);
  });

  test.each([
    [[]],
    [[['call', { tool: 'sql.test' }]]],
    [
      [
        ['call', { ...ASK[1], args: { ...ASK[1].args, title: 'Still?' } }],
        ['answer', { other: 'Hm.' }],
      ],
    ],
  ])('if they change, the person is asked again, also after %j', async (between) => {
    const { db, place } = await live();
    const run = await asked(place);
    await db.run('update orders set total = total + 1 where id = 1');
    expect(textOf((await run.status()).widget_views)).toContain('140');
    await run.play([YES, ...between]);
    expect((await run.act(['complete'])).reasons).toEqual([
      expect.stringContaining('not those that the reviewer confirmed'),
    ]);
    await run.play([ASK]);
    expect(textOf((await run.status()).widget_views)).toMatch(/^The rows have changed.*141/s);
    await db.run('update orders set total = total + 1 where id = 1');
    await run.play([YES, ['complete']]);
    expect(JSON.parse(run.read('.runthrough/runs/r/private/preview.json')).rows).toEqual([['141']]);
    expect(run.cli('sql export --run r')).toMatchObject({
      stdout: expect.stringContaining('142'),
      stderr: expect.stringContaining('not the rows that were confirmed'),
    });
  });
});
