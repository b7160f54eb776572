import { describe, expect, onTestFinished, test } from 'vitest';
import { QUESTION, ROWS, stepsOf } from '../support/ablation.js';
import { scriptOf, until, userOf } from '../support/agents.js';
import { audit, CHROMIUM, visit } from '../support/browser.js';
import { project } from '../support/project.js';
import { BACKUP_PROJECT, sharedSteps } from '../support/review.js';
import { clinic } from '../support/warehouse.js';

/** Has a real program take the agent's steps, and takes the person's by clicking on the page that the command serves. */
async function clickThrough(agent, place, command, steps) {
  const user = await userOf(agent, scriptOf(agent, 'r', steps));
  const running = place.spawn([...command, '--page', '--port', '0', ...user.flags], { env: user.env });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const url = await until(() => /http:\S+/.exec(running.soFar())[0]);
  const tab = await visit(url);
  const { page, click } = tab;
  page.setDefaultTimeout(120_000);
  // A run that stops short fails the test at once, with what it printed.
  running.then(({ status, all }) => status === 0 || page.close({ reason: all }));
  let asked;
  for (const [kind, value] of steps) {
    if (kind === 'call') asked = value.args;
    if (kind === 'approve') {
      const heading = await page.getByRole('heading', { name: /^Review: / }).innerText();
      if (heading === 'Review: Sign-off') await tab.sees('tests exited 0 in sign-off');
      await click('Approve');
      await page.getByRole('heading', { name: heading, exact: true }).waitFor({ state: 'detached' });
    }
    if (kind !== 'answer') continue;
    await page.getByRole('heading', { name: asked.title }).waitFor();
    for (const id of value.choose ?? [])
      await page
        .locator('.option input')
        .nth(asked.options.findIndex((one) => one.id === id))
        .check();
    await click(value.choose ? 'Choose' : 'Yes');
  }
  await page.getByRole('heading', { name: 'The run is complete' }).waitFor();
  const { status, all } = await running;
  expect([status, tab.errors], all).toEqual([0, []]);
  await user.model.finish();
  const token = new URL(url).searchParams.get('token');
  for (const { text } of user.model.requests) expect(text).not.toContain(token);
  return tab;
}

describe.skipIf(!CHROMIUM)('by clicking', () => {
  test('delivery goes to completion with Claude Code, and the page shows what it did and cost', async () => {
    const place = project(BACKUP_PROJECT).commit();
    place.cli(['start', 'delivery', 'Add a --quiet flag', '--id', 'r']);
    const shared = sharedSteps('delivery', 'specify', 'implement', 'verify-and-review');
    // `run` itself claims a phase that has no agent, which is one whose claim follows no work.
    const steps = shared.filter(([kind], at) => kind !== 'complete' || shared[at - 1][0] === 'emit');
    const { page, click, sees } = await clickThrough('claude-code', place, ['run', 'r'], [...steps, ['approve']]);
    await click('Agent');
    await sees('The run has ended, and the server has stopped');
    const design = page.locator('.card', { has: page.getByRole('heading', { name: 'design', exact: true }) });
    expect(await design.innerText()).toMatch(
      /claude-code.*Read runs\/r\/design.md.*not exist.*Write runs\/r\/design.md.*complete.*Done/s,
    );
    expect(await page.locator('.facts').innerText()).toMatch(/\d+ turns, [\d.]+K? tokens, \$\d/);
    expect(await audit(page, 'activity')).toEqual([]);
  });

  test('nl2sql goes to completion with Pi', async () => {
    const place = clinic().commit();
    const steps = [
      ...stepsOf('to-cte', 'ctes', 'final', 'offer-datamart'),
      ['answer', { choose: ['keep'] }],
      ['complete'],
    ];
    await clickThrough('pi', place, ['sql', 'ask', QUESTION, '--id', 'r', '--tier', 'careful'], steps);
    expect(place.read('.git/runthrough/runs/r/private/export.csv')).toBe(ROWS);
  });
});
