// The ablation question, as what the agent does and what the person answers, for tests with and without a real program.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './project.js';
import { sharedSteps } from './review.js';

export const QUESTION = 'Which patients had an ablation in 2025?';
export const ROWS = '\ufeffcode,ablations\r\nP-001,2\r\nP-002,1\r\nP-005,1\r\n';
const STEPS = join(ROOT, 'workflows/nl2sql/scenarios/_steps');
export const fixture = (name) => readFileSync(join(STEPS, 'artifacts', name), 'utf8');

export const stepsOf = (...names) => sharedSteps('nl2sql', ...names);

const [asking] = stepsOf('clarify');

/** All eight phases in the tier `careful`, with free text, and a reopening from `cte` that drops a CTE. */
export const WHOLE_RUN = [
  asking,
  ['answer', { other: 'Quelle a freddo contano.' }],
  ...stepsOf('to-linking'),
  [
    'call',
    {
      tool: 'sql.search',
      args: { text: 'ablation', kind: 'values' },
      returns: "billing.charges.item = 'Catheter ablation'",
    },
  ],
  ...stepsOf('decide', 'link'),
  ['emit', { artifact: 'cte_plan.json', text: '{ "ctes": [{ "name": "stale" }] }' }],
  ['emit', { artifact: 'ctes/stale.sql', text: 'select * from clinic.procedures' }],
  ['call', { tool: 'sql.test', returns: 'It gives 10 rows.' }],
  [
    'call',
    { tool: 'reviewer_confirm', args: { title: 'All of them?', artifact: 'ctes/stale.sql', decision: 'cte_approved' } },
  ],
  ['reopen', { phase: 'schema_linking', note: 'Check the values.' }],
  ...stepsOf('link'),
  ...stepsOf('ctes', 'final', 'offer-datamart'),
  ['answer', { choose: ['keep'] }],
  ['complete', {}],
];
