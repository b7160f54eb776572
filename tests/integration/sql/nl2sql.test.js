import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadWorkflow, Runtime } from '../../../src/index.ts';
import { fixture, QUESTION, ROWS, stepsOf, WHOLE_RUN } from '../../support/ablation.js';
import { ENV, OWNER } from '../../support/project.js';
import { player } from '../../support/review.js';
import { clinic } from '../../support/warehouse.js';

/** The clinic, with a view named like a CTE below. Every test loads the same SQL, so that they share one database. */
function clinicWithView() {
  const place = clinic();
  place.write('clinic.sql', `${place.read('clinic.sql')} create view public.done as table clinic.procedures;`);
  return place;
}

async function asking(place = clinicWithView(), id = 'r', task = QUESTION) {
  const { root } = place;
  const runtime = new Runtime({ root, env: ENV, reviewers: ['owner'] });
  await runtime.start((await loadWorkflow('nl2sql', { root })).workflow, { id, task, tier: 'careful', by: OWNER });
  return { ...place, runtime, ...player(runtime, id), status: () => runtime.status(id) };
}

test('the ablation question goes through all eight phases, and a second run is offered what was saved', async () => {
  const run = await asking(clinicWithView().commit());
  await run.play(WHOLE_RUN);
  const { status, decisions } = await run.status();
  expect([status, run.read('.git/runthrough/runs/r/private/export.csv'), await run.runtime.verify('r')]).toEqual([
    'complete',
    ROWS,
    [],
  ]);
  expect(readdirSync(run.path('runs/r/ctes'))).toEqual(['ablations.sql']);
  expect(decisions[0]).toMatchObject({ type: 'term_clarified', rationale: 'Quelle a freddo contano.' });
  run.git('add', '-A');
  expect(run.git('grep', '--cached', '-l', 'P-005')).toBe('clinic.sql\n');
  expect(run.cli('sql export --run r').stdout).toBe(ROWS);
  expect(run.json('sql cte r').ctes).toMatchObject([{ name: 'ablations', count: 4 }]);

  expect(run.cli('sql memory save-one --run r --seq 1')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${decisions[0].seq} (term_clarified)`),
  });
  const { id } = run.json(`sql memory save-one --run r --seq ${decisions[0].seq}`);
  const second = await asking(run, 'again', 'How much was billed for ablations?');
  await second.play([['complete'], ['approve'], ['complete']]);
  expect((await second.status()).review.views[0].body).toMatch(new RegExp(`Not applied: ${id}.*Quelle a freddo`, 's'));
  const offer = { title: 'Apply?', decision: 'memory_applied', options: [{ id, label: 'Mine', detail: 'Twisted' }] };
  await second.play([
    ['request_changes', { note: 'Offer it' }],
    ['call', { tool: 'reviewer_decide', args: offer }],
    ['answer', { choose: [id] }],
    ['complete'],
    ['approve'],
  ]);
  expect(await run.runtime.taskDocument('again')).toMatch(/as they were saved.*Quelle a freddo/s);
  const unrelated = await asking(run, 'other', 'Which patients live in Zürich?');
  await unrelated.play([['complete'], ['approve'], ['complete']]);
  expect((await unrelated.status()).phase).toBe('rewrite');

  run.write(
    'workspace.yaml',
    `${run.read('workspace.yaml')}vector_db:\n  rest: { url: "http://127.0.0.1:1" }\n  write_rest:\n    api_key: \${WRITE_KEY}\n`,
  );
  expect(run.cli(`sql memory save-one --run r --seq ${decisions[0].seq}`)).toMatchObject({
    status: 4,
    stderr: expect.stringContaining('WRITE_KEY'),
  });
});

test('a person who is asked to confirm SQL sees our rows of it as it is now, whatever the agent ran or says', async () => {
  const run = await asking();
  await run.play([
    ...stepsOf('to-cte'),
    ['skip'],
    ['emit', { artifact: 'sql_final.sql', text: 'select 41' }],
    ['call', { tool: 'sql.test' }],
  ]);
  await run.play([
    ['emit', { artifact: 'sql_final.sql', text: fixture('sql_final.sql') }],
    stepsOf('confirm-final')[0],
  ]);
  const [{ table }] = (await run.status()).widget_views;
  expect([table.rows.length, table.rows[0]]).toEqual([3, ['P-001', '2']]);
  run.write('runs/r/sql_final.sql', 'select town from clinic.patients');
  expect((await run.status()).widget_views).toMatchObject([{ title: 'The file has changed' }]);
  expect(run.cli('sql export --run r')).toMatchObject({ status: 1, stderr: expect.stringContaining('no confirmed') });
});

test('sql.test reports what the gate would refuse in a final query, and status then shows its rows', async () => {
  const run = await asking();
  await run.play(
    WHOLE_RUN.slice(
      0,
      WHOLE_RUN.findIndex(([, step]) => step?.artifact === 'sql_final.sql'),
    ),
  );
  const tested = async (sql) => {
    await run.runtime.write('r', 'runs/r/sql_final.sql', sql);
    return (await run.runtime.call('r', 'sql.test')).text;
  };
  expect(await tested('select count(*) from billing.charges')).toContain('billing.charges, which is not promoted');
  expect(await tested('with ablations as (select 1) select * from ablations')).toMatch(
    /^sql_final.sql: .*ctes\/ablations.sql/,
  );
  expect(await tested(fixture('sql_final.sql'))).toMatch(/^sql_final.sql: It gives 3 rows/);
  await run.play([stepsOf('confirm-final')[0]]);
  expect(run.cli('status').stdout).toMatch(/Preview, from our own run.*It gives 3 rows.*P-001 \| 2/s);
});

describe('the gate of the linking', () => {
  const linking = JSON.parse(fixture('schema_linking.json'));
  const [one, two] = linking.values;
  async function reasonsFor(changes, steps = []) {
    const run = await asking();
    await run.play([
      ...stepsOf('to-linking', 'decide'),
      ...steps,
      ['emit', { artifact: 'schema_linking.json', text: JSON.stringify({ ...linking, ...changes }) }],
    ]);
    return (await run.act(['complete'])).reasons.join('\n');
  }

  test.each([
    [
      { values: [{ ...one, value: 'catheter ablation' }, two] },
      "No row has clinic.procedures.name = 'catheter ablation'. Did you mean 'Catheter ablation'?",
    ],
    [{ values: [one, two, { column: 'procedures.status', value: 'done' }] }, "Did you mean 'Done'?"],
    [{ values: [one, two, { column: 'patients.code', value: "x' or true --" }] }, 'No row has'],
    [{ values: [one, two, { column: 'patients.tax_code', value: 'TX-8841' }] }, 'There is no column patients.tax_code'],
    [{ values: [one] }, "value_grounded: clinic.procedures.name = 'Cryoablation' is not in the linking"],
    [{ joins: [{ left: 'charges.patient_id', right: 'patients.id' }] }, 'billing.charges is not promoted'],
    [
      { candidates: [...linking.candidates, { table: 'audit.access_log', promoted: false }] },
      'There is no table audit.access_log',
    ],
    [
      { formulas: [{ concept: 'completed procedure', sql: 'p.state > length(tax_code)' }] },
      /a column state.*a column tax_code/s,
    ],
    [
      { formulas: [{ concept: 'completed procedure', sql: '(select sum(amount) from billing.charges)' }] },
      'billing.charges, which is not promoted',
    ],
    [{ formulas: [] }, 'concept_formula_approved: completed procedure is not in'],
    [
      { formulas: [{ concept: 'completed procedure', sql: 'true' }] },
      'The SQL of completed procedure is not what was approved',
    ],
    [
      { formulas: [{ concept: 'completed procedure', sql: 'status' }] },
      'The SQL of completed procedure is not what was approved',
    ],
  ])('blocks %j', async (changes, reason) => {
    expect(await reasonsFor(changes)).toMatch(reason);
  });

  test.each([
    ["status in ('Done', 'Planned')", /is not what was approved/],
    ['Only those that took place', /^$/],
  ])("the file's formula, where the approval says %j", async (detail, reason) => {
    const options = [
      { id: 'own', label: 'This', decision: 'concept_formula_approved', subject: 'completed procedure', detail },
    ];
    expect(
      await reasonsFor({}, [
        ['call', { tool: 'reviewer_select', args: { title: 'Or?', options } }],
        ['answer', { choose: ['own'] }],
      ]),
    ).toMatch(reason);
  });

  test('blocks a formula that was rejected, and takes a name in any unambiguous form', async () => {
    const options = [{ id: 'no', label: 'No', decision: 'concept_formula_rejected', subject: 'Completed procedure' }];
    expect(
      await reasonsFor({}, [
        ['call', { tool: 'reviewer_select', args: { title: 'Sure?', options } }],
        ['answer', { choose: ['no'] }],
      ]),
    ).toContain('was rejected');
    expect(await reasonsFor({ candidates: [{ table: 'Procedures' }, { table: '"clinic"."patients"' }] })).toBe('');
  });
});

test('a CTE cannot close its own parenthesis or be missing from the plan, and an empty plan is no CTE', async () => {
  const run = await asking();
  await run.play([
    ...stepsOf('to-cte'),
    ['emit', { artifact: 'cte_plan.json', text: '{ "ctes": [{ "name": "a" }] }' }],
  ]);
  await run.play([
    ['emit', { artifact: 'ctes/a.sql', text: 'select 1), b as (select 2' }],
    ['emit', { artifact: 'ctes/b.sql', text: 'select 1' }],
  ]);
  expect((await run.act(['complete'])).reasons.join()).toMatch(
    /ctes\/b.sql is not in cte_plan.json.*ctes\/a.sql: The query does not parse/,
  );
  const empty = await asking();
  await empty.play([
    ...stepsOf('to-cte'),
    ['emit', { artifact: 'cte_plan.json', text: '{ "ctes": [] }' }],
    ['complete'],
  ]);
  expect((await empty.status()).phase).toBe('final_sql');
});

test('where rows may not be seen, no tool, artifact or export has one', async () => {
  const place = clinicWithView();
  place.write('workspace.yaml', place.read('workspace.yaml').replace(/allow: .*/, 'allow: []'));
  const run = await asking(place);
  await run.play([...stepsOf('to-cte', 'ctes').slice(0, -4)]);
  expect((await run.act(['complete'])).reasons.join()).toContain('does not allow cte_test');
  await run.play([['skip'], ...stepsOf('final', 'offer-datamart'), ['answer', { choose: ['keep'] }], ['complete']]);
  expect(readdirSync(run.path('.runthrough/runs/r/private')).filter((name) => name.includes('.'))).toEqual([
    'preview.json',
  ]);
  expect(JSON.parse(run.read('.runthrough/runs/r/private/preview.json'))).toMatchObject({ count: 3, rows: [] });
  expect(run.read('runs/r/datamart.sql')).toContain('create view');
});

test('a CTE keeps the meaning that was confirmed: what it reads can neither change nor be left out', async () => {
  const run = await asking();
  const confirm = (name, text) => [
    ...(text ? [['emit', { artifact: `ctes/${name}.sql`, text }]] : []),
    [
      'call',
      { tool: 'reviewer_confirm', args: { title: name, artifact: `ctes/${name}.sql`, decision: 'cte_approved' } },
    ],
    ['answer', { confirm: true }],
  ];
  await run.play([
    ...stepsOf('to-cte'),
    ['emit', { artifact: 'cte_plan.json', text: '{ "ctes": [{ "name": "done" }, { "name": "total" }] }' }],
  ]);
  await run.play([
    ...confirm('done', 'table clinic.procedures'),
    ...confirm('total', 'select count(*) from done'),
    ...confirm('done', "select * from clinic.procedures where status = 'Done'"),
  ]);
  expect((await run.act(['complete'])).reasons).toEqual([
    expect.stringContaining('ctes/total.sql reads done, which was confirmed after it'),
  ]);
  await run.play([
    ...confirm('total'),
    ['complete'],
    ['emit', { artifact: 'sql_final.sql', text: 'with total as (select count(*) from done) table total' }],
  ]);
  expect((await run.act(['complete'])).reasons.join()).toContain('The CTE total reads other things');
});
