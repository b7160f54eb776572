import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { QUESTION, ROWS, stepsOf } from '../support/ablation.js';
import { DONE, dialect, scriptOf, until, userOf } from '../support/agents.js';
import { audit, CHROMIUM, visit } from '../support/browser.js';
import { project } from '../support/project.js';
import { BACKUP_PROJECT, sharedSteps } from '../support/review.js';
import { clinic } from '../support/warehouse.js';

/** Serves a project with `review --run-agents`, and opens its inbox. */
async function serving(agent, place, script, options) {
  const user = await userOf(agent, script, options);
  const [, name, , agent_path, , model] = user.flags;
  place.write('runthrough.yaml', { agent: name, agent_path, model });
  place.commit();
  const running = place.spawn(['review', '--run-agents', '--port', '0'], { env: user.env });
  onTestFinished(async () => {
    running.child.kill('SIGTERM');
    await running;
  });
  const tab = await visit(await until(() => /http:\S+/.exec(running.soFar())[0]));
  tab.page.setDefaultTimeout(90_000);
  return { ...tab, ...user, running };
}

describe.skipIf(!CHROMIUM)('in the browser alone', () => {
  test('a ticket goes from start to its diff, proof and cost, with Claude Code', async () => {
    const shared = sharedSteps('delivery', 'specify', 'implement', 'verify-and-review');
    const steps = shared.filter(([kind], at) => kind !== 'complete' || shared[at - 1][0] === 'emit');
    const { page, click, sees, errors, model } = await serving(
      'claude-code',
      project(BACKUP_PROJECT),
      scriptOf('claude-code', 'quiet', steps),
    );
    await page.getByLabel('The task').fill('Quiet');
    expect(await audit(page, 'start')).toEqual([]);
    await click('Start');
    await sees('The tests before the change');
    for (const phase of ['Requirements', 'Design', 'Test planning', 'Tasks', 'Sign-off']) {
      await page.getByRole('heading', { name: new RegExp(`^Review: ${phase}`, 'i') }).waitFor();
      if (phase === 'Sign-off') expect(await audit(page, 'proof')).toEqual([]);
      await click('Approve');
    }
    await sees('The code has not changed since this run ended.');
    expect(await page.locator('.now h3').allTextContents()).toEqual(
      expect.arrayContaining(['The proof', 'src/backup.js', 'Who approved what', 'Cost by phase']),
    );
    await page.getByRole('row', { name: /^Design \d+ .* \$\d/ }).waitFor();
    expect([await audit(page, 'result'), errors]).toEqual([[], []]);
    await model.finish();
  });

  test("a workflow's inputs are asked for, and reach the agent", async () => {
    const inputs = { owner: {}, careful: { type: 'boolean', default: false } };
    const phases = [{ id: 'greet', prompt: 'Greet {inputs.owner}, {inputs.careful}.', advance: 'auto' }];
    const place = project({ 'flow/workflow.yaml': { schema_version: 1, inputs, phases } });
    const script = scriptOf('codex', 'r', [['complete']]).with(1, { say: 'Done.', expect: 'Greet <b>Ada</b>, true.' });
    const { page, click, sees, model } = await serving('codex', place, script);
    await page.getByLabel('The task').fill('Say hello');
    await page.getByLabel('owner').fill('<b>Ada</b>');
    await page.getByLabel('careful').selectOption('true');
    expect(await audit(page, 'start-inputs')).toEqual([]);
    await click('Start');
    await sees('The run is complete');
    await until(() => expect(model.requests).toHaveLength(2));
    await model.finish();
  });

  test('a question goes from start to its rows, and on to a follow-up, with Pi', async () => {
    const steps = [
      ...stepsOf('quick-to-linking', 'write-linking'),
      ['complete'],
      ...stepsOf('ctes', 'final'),
      ['complete'],
    ];
    const place = clinic();
    const id = 'which-patients-had-an-ablation';
    const { page, click, sees, errors, model } = await serving('pi', place, scriptOf('pi', id, steps), {
      patient: true,
    });
    await page.getByLabel('Your question').fill(QUESTION);
    await click('Ask');
    await click('Approve');
    for (const [, { args }] of steps.filter(([, value]) => value?.tool === 'reviewer_confirm')) {
      await page.getByRole('heading', { name: args.title }).waitFor();
      await click('Yes');
    }
    await sees('The run is complete');
    const [download] = await Promise.all([page.waitForEvent('download'), click('Download CSV')]);
    expect(readFileSync(await download.path(), 'utf8')).toBe(ROWS);
    expect([await audit(page, 'answered'), errors]).toEqual([[], []]);
    model.add(
      { ...dialect('pi').tool('ask', { question: 'Which year?' }), expect: [`follow-up to the run ${id}`] },
      DONE,
    );
    await page.getByLabel('A follow-up question').fill('Now by month');
    await click('Ask');
    await page.locator('.question', { hasText: 'Which year?' }).waitFor();
    expect(await page.locator('.facts a').getAttribute('href')).toBe(`#/runs/${id}`);
  });

  test('the live view shows a command, Stop ends it, and the agent can be run again', async () => {
    const workflow = { schema_version: 1, phases: [{ id: 'build', shell: ['sleep'], advance: 'auto' }] };
    const { shell, complete } = dialect('pi');
    const place = project({ 'flow/workflow.yaml': workflow });
    const { page, click, sees, model } = await serving('pi', place, [shell('sleep 517')], { patient: true });
    const sleepers = () =>
      spawnSync('sh', ['-c', 'grep -als "^sleep.517" /proc/[0-9]*/cmdline'], { encoding: 'utf8' }).stdout;
    await page.getByLabel('The task').fill('Wait');
    await click('Start');
    await sees('sleep 517');
    await until(sleepers);
    expect(await audit(page, 'live')).toEqual([]);
    await click('Stop');
    await sees('Stopped: build');
    await sees('1 turn, 110 tokens');
    await expect.poll(() => page.title(), { timeout: 20_000 }).toMatch(/^\(1\) Stopped/);
    expect([sleepers(), await audit(page, 'stopped')]).toEqual(['', []]);
    model.add(complete, DONE);
    await click('Run the agent');
    await sees('The run is complete');
  });
});
