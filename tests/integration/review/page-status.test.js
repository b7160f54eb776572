import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { audit, CHROMIUM, visit } from '../../support/browser.js';
import { opened, PLAN, reviewing } from '../../support/page.js';
import { OWNER, started } from '../../support/project.js';
import { inWorktree } from '../../support/repository.js';
import { served } from '../../support/review.js';

describe.skipIf(!CHROMIUM)('the page says what is so', () => {
  test('of an agent, and of a run that only a reviewer can unblock', async () => {
    const run = await reviewing('A plan.');
    await run.click('Approve');
    await run.sees('No agent is running');
    await run.runtime.handle('r').asSupervisor(() => run.sees('The agent is working'));
    await run.sees('No agent is running');
    run.write('runs/r/plan.md', 'Tampered.');
    await run.page.reload();
    await run.sees('The gate cannot pass until');
    await expect.poll(() => run.page.title(), { timeout: 10_000 }).toBe('(1) Blocked: r · Runthrough');
    await run.page.goto(run.server.url);
    await run.sees('1 run waiting for you');
    await run.page.locator('.badge', { hasText: 'Blocked' }).waitFor();
  });

  test('of a file that was changed and put back, and of a gate that was tested again', async () => {
    const run = await reviewing('A plan.');
    const change = async (text) => {
      run.write('runs/r/plan.md', text);
      await run.page.reload();
      await run.sees('These files have changed');
    };
    await change('Other.');
    run.write('runs/r/plan.md', 'A plan.');
    await run.page.getByText('These files have changed').waitFor({ state: 'detached' });
    await change('Better.');
    await run.click('Test the gate again');
    await run.click('Approve');
    await run.sees('At work: build');
  });

  test('of a run that the default branch has left behind', async () => {
    const run = await inWorktree([{ id: 'build', writes: ['src/**'] }]);
    run.work.write('src/a.js', 'Ours.\n');
    await run.complete();
    run.onMain({ 'src/a.js': 'Theirs.\n' });
    const { sees } = await opened(run);
    await sees(/1 commit behind \w+\. To merge: runthrough sync r/);
  });

  test('of a damaged run, until it is repaired', async () => {
    const run = await reviewing('A plan.');
    await run.sees('A plan.');
    const file = `${(await run.status()).state_dir}/ledger.jsonl`;
    const whole = readFileSync(file, 'utf8');
    run.write(file, `torn\n${whole}`);
    await run.page.locator('.notice.bad', { hasText: 'ledger' }).waitFor();
    expect(await run.page.getByText('The server').count()).toBe(0);
    run.write(file, whole);
    await run.page.locator('.notice.bad').waitFor({ state: 'detached' });
  });

  test('of text with stars and underscores, though emphasis still works', async () => {
    const plain = 'price*qty*0.1, count(*) - sum(*), 2*(a+b)*c*(d), SELECT *, count(*), *.log, build/*. and __init__';
    const run = await reviewing(`${plain}\n\nSome *real* and (**strong**) words.`);
    await run.sees(plain);
    expect(await run.page.locator('.prose :is(em, strong)').allTextContents()).toEqual(['real', 'strong']);
    await run.review('approve');
    await run.runtime.call('r', 'ask', { question: 'Is it *.js or *.ts*?' });
    await run.page.locator('.question', { hasText: 'Is it *.js or *.ts*?' }).waitFor();
  });
});

describe.skipIf(!CHROMIUM)('the page stays usable', () => {
  test('in eight tabs', async () => {
    const run = await opened(await started(PLAN));
    const tabs = [];
    while (tabs.length < 7) tabs.push(await visit(run.server.at('r'), await run.page.context().newPage()));
    await run.runtime.write('r', 'runs/r/plan.md', 'A plan.');
    await run.complete();
    await tabs.at(-1).click('Approve');
    for (const tab of [run, ...tabs]) await tab.sees('At work: build');
    expect(await run.last('phase.approved')).toHaveLength(1);
  });

  test('with many runs: the inbox filters, says when nothing matches, and keeps its place', async () => {
    const run = await started(PLAN);
    const { workflow } = await loadWorkflow(run.path('workflow.yaml'), { root: run.root });
    for (let n = 0; n < 30; n++) await run.runtime.start(workflow, { id: `t${n}`, task: `Ticket ${n}`, by: OWNER });
    await run.runtime.execute('t3', { kind: 'cancel', by: OWNER });
    const { page, click, sees } = await visit((await served(run)).url);
    await page.getByLabel('Filter by status').selectOption('Cancelled');
    expect(await page.locator('.task').allTextContents()).toEqual(['Ticket 3']);
    await page.getByLabel('Filter by id or task').fill('nothing');
    await sees('No run matches');
    expect(await audit(page, 'no-match')).toEqual([]);
    await click('Clear the filters');
    await page.getByLabel('Filter by id or task').fill('ticket');
    const link = page.getByRole('link', { name: /^Ticket 2 / });
    await link.scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => resolve(scrollY))));
    await link.click();
    await sees('At work: plan');
    await page.getByRole('link', { name: 'Runthrough' }).click();
    await expect.poll(() => page.evaluate(() => scrollY), { timeout: 10_000 }).toBe(scrolled);
    expect([scrolled > 500, await page.getByLabel('Filter by id or task').inputValue()]).toEqual([true, 'ticket']);
  });
});
