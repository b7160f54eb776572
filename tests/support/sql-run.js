// Runs of nl2sql on the shop, played up to a review.
import { loadWorkflow, Runtime } from '../../src/index.ts';
import { ENV, OWNER } from './project.js';
import { player } from './review.js';
import { LINKING, RIGHT } from './shop.js';

export const ASK = [
  'call',
  { tool: 'reviewer_confirm', args: { title: 'So?', artifact: 'sql_final.sql', decision: 'sql_approved' } },
];
export const YES = ['answer', { confirm: true }];

/** A run in the default tier whose linking waits for review. */
export async function linked(place, linking = LINKING) {
  const { root } = place;
  const runtime = new Runtime({ root, env: ENV, reviewers: ['owner'] });
  await runtime.start((await loadWorkflow('nl2sql', { root })).workflow, { id: 'r', task: 'The net total', by: OWNER });
  const run = { ...place, runtime, ...player(runtime, 'r'), status: () => runtime.status('r') };
  const question = { artifact: 'question.md', text: '# Question\n\nThe net total?\n\n## Assumptions\n\nIn euros.\n' };
  await run.play([['complete'], ['complete'], ['emit', question], ['complete']]);
  await run.play([['emit', { artifact: 'schema_linking.json', text: JSON.stringify(linking) }], ['complete']]);
  return run;
}

/** The same, with the final query waiting to be confirmed. */
export async function asked(place, sql = RIGHT, linking = LINKING) {
  const run = await linked(place, linking);
  await run.play([['approve'], ['advance'], ['complete'], ['emit', { artifact: 'sql_final.sql', text: sql }], ASK]);
  return run;
}
