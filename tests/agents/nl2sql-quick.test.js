import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Runtime } from '../../src/index.ts';
import { DONE, dialect, userOf } from '../support/agents.js';
import { HAS_ITEMS, LINKING, NET, RIGHT, SHOP } from '../support/shop.js';
import { embedded } from '../support/warehouse.js';

const { tool, write, complete } = dialect('pi');
const confirm = tool('reviewer_confirm', { title: 'So?', artifact: 'sql_final.sql', decision: 'sql_approved' });
const BY_COUNTRY = `select country, sum(${NET}) from orders join customers c on c.id = customer_id where state = 'Shipped' and ${HAS_ITEMS} group by 1`;

/** What an agent does up to the review of its linking. */
const toLinking = (run, linking, expected) => [
  { ...complete, expect: expected },
  complete,
  write(`runs/${run}/question.md`, '# Question\n\nThe net total\n\n## Assumptions\n\nNone.\n'),
  complete,
  write(`runs/${run}/schema_linking.json`, JSON.stringify(linking)),
  complete,
];
/** Ends the agent's turn after each step that leaves a phase or waits. */
const inTurns = (steps) =>
  steps.flatMap(({ isBlocked, ...step }) =>
    /complete|reviewer_/.test(step.call.tool) && !isBlocked ? [step, DONE] : [step],
  );

test('through real Pi, a wrong query is sent back with its finding, and a follow-up takes two interruptions', async () => {
  const place = (await embedded(SHOP)).commit();
  const user = await userOf('pi', []);
  const go = async (args, steps, expected) => {
    user.model.add(...inTurns(steps));
    const { stdout } = await place.spawn([...args, '--json', ...user.flags], { env: user.env });
    expect(JSON.parse(stdout)).toMatchObject(expected);
    return JSON.parse(stdout);
  };
  await go(
    ['sql', 'ask', 'The net total of shipped orders', '--id', 'r'],
    toLinking('r', LINKING, ['Its tier is quick']),
    { status: 'awaiting_review', phase: 'schema_linking' },
  );
  place.cli('approve r');
  const wrong = `select sum(${NET}) from orders join items on order_id = id where state = 'Shipped'`;
  const sentBack = ['takes rows of public.orders more than once', '2 rows of public.orders into 4'];
  await go(
    ['run', 'r'],
    [
      complete,
      write('runs/r/sql_final.sql', wrong),
      { ...complete, isBlocked: true },
      { ...write('runs/r/sql_final.sql', RIGHT), expect: sentBack },
      confirm,
    ],
    { status: 'awaiting_input', widget_views: [{ table: { rows: [['140']] } }] },
  );
  place.cli('answer r --confirm');
  const options = [
    { id: 'query', label: 'The query', decision: 'query_saved' },
    { id: 'net', label: 'The formula', decision: 'formula_saved' },
  ];
  await go(
    ['run', 'r'],
    [complete, { ...tool('reviewer_decide', { title: 'Keep?', options }), expect: ['## New formulas'] }],
    { phase: 'datamart' },
  );
  place.cli('answer r --choose query net');
  await go(['run', 'r'], [complete], { status: 'complete', violations: [] });
  expect([existsSync(place.path('formulas/net.md')), place.json('sql memory list')[0].detail]).toEqual([true, RIGHT]);

  const linking = {
    ...LINKING,
    candidates: [...LINKING.candidates, { table: 'customers' }],
    joins: [...LINKING.joins, { left: 'orders.customer_id', right: 'customers.id' }],
  };
  const { review } = await go(
    ['sql', 'ask', '--from', 'r', 'now by country', '--id', 'next'],
    toLinking('next', linking, ['follow-up to the run r', RIGHT]),
    { phase: 'schema_linking' },
  );
  expect(
    review.views.flatMap(
      ({ table }) => table?.rows.filter(([mark]) => mark !== 'same').map((row) => row.slice(0, 2)) ?? [],
    ),
  ).toEqual([
    ['new', 'customers'],
    ['new', 'orders.customer_id'],
  ]);
  place.cli('approve next');
  await go(['run', 'next'], [complete, write('runs/next/sql_final.sql', BY_COUNTRY), confirm], {
    status: 'awaiting_input',
  });
  place.cli('answer next --confirm');
  await go(['run', 'next'], [complete, complete], { status: 'complete' });
  const entries = await new Runtime({ root: place.root, env: {} }).log('next');
  expect(entries.filter(({ event }) => /review.requested|widget.presented|awaiting_input/.test(event))).toHaveLength(2);
  await user.model.finish();
});

test('sql eval compares the rows of a live agent with the gold ones, and leaves no run', async () => {
  const questions = [
    { question: 'The net total', sql: 'select 140.0' },
    { question: 'The gross total', sql: 'select 150' },
  ];
  const place = (
    await embedded(
      SHOP,
      {},
      { files: { 'gold.yaml': questions, 'bad.yaml': [{ question: 'Why?', sql: 'select why' }] } },
    )
  ).commit();
  const options = [{ id: 'a', label: 'A', recommended: true }];
  const answering = inTurns([
    tool('reviewer_select', { title: 'Which?', decision: 'term_clarified', options }),
    ...toLinking('eval', LINKING),
    complete,
    write('runs/eval/sql_final.sql', RIGHT),
    confirm,
    complete,
  ]);
  const user = await userOf('pi', [...answering, ...answering]);
  const evaluated = (file) => place.spawn(['sql', 'eval', file, '--json', ...user.flags], { env: user.env });
  expect(await evaluated('bad.yaml')).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/question 1 fails.*why/),
  });
  const { status, stdout } = await evaluated('gold.yaml');
  expect([status, JSON.parse(stdout)]).toMatchObject([
    1,
    {
      passed: 1,
      total: 2,
      results: [
        { ok: true, sql: RIGHT, interruptions: 3 },
        { ok: false, reason: expect.stringContaining('No column has the values') },
      ],
    },
  ]);
  expect([place.json('list'), place.git('status', '--short')]).toEqual([[], '']);
});
