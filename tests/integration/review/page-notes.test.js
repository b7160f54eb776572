import { describe, expect, test } from 'vitest';
import { audit, CHROMIUM, visit } from '../../support/browser.js';
import { opened, PLAN, reviewing, shipped } from '../../support/page.js';
import { OWNER, project, started } from '../../support/project.js';
import { served, sharedSteps } from '../../support/review.js';

const changedLines = (page) => page.locator('.removed code, .added code').allTextContents();

describe.skipIf(!CHROMIUM)('what was seen', () => {
  test('a version that was fetched and never shown is no base for Changes, and a new browser is not told that it looked', async () => {
    const run = await reviewing('Keep the files.\n');
    await run.sees('Keep the files.');
    run.write('runs/r/plan.md', 'Delete the files.\n');
    await run.review('approve');
    await run.sees('There is a newer version');
    await run.runtime.execute('r', { kind: 'request_changes', note: 'Again.', by: OWNER });
    await run.sees('At work: plan');
    await run.complete();
    await expect
      .poll(() => changedLines(run.page), { timeout: 10_000 })
      .toEqual(['Keep the files.', 'Delete the files.']);
    const fresh = await visit(run.server.at('r'));
    await fresh.sees('Delete the files.');
    expect(await fresh.page.getByText('Nothing has changed').count()).toBe(0);
  });

  test('a double click confirms one file, and a file that has changed cannot be confirmed', async () => {
    const run = await started({
      decisions: { ok: ['plan'] },
      phases: [{ id: 'plan', artifacts_out: ['a.md', 'b.md'] }],
    });
    for (const name of 'ab') await run.runtime.write('r', `runs/r/${name}.md`, `File ${name}.`);
    const options = [...'ab'].map((id) => ({
      id,
      label: id,
      opens: { widget: 'artifact-gate', title: `Is ${id} good?`, artifact: `${id}.md`, decision: 'ok' },
    }));
    await run.runtime.call('r', 'reviewer_decide', { title: 'Which?', options });
    await run.runtime.execute('r', { kind: 'answer', answer: { choose: ['a', 'b'] }, by: OWNER });
    const { page, sees, click, last } = await opened(run);
    await click('Yes');
    await sees('Is b good?');
    await page.getByRole('button', { name: 'Yes' }).dispatchEvent('click', { detail: 2 });
    run.write('runs/r/b.md', 'Other.');
    await click('Yes');
    await page.locator('.toast', { hasText: 'b.md is no longer the file' }).waitFor();
    expect(await page.getByRole('button', { name: 'Yes' }).isDisabled()).toBe(true);
    expect(await last('decision.recorded')).toMatchObject([{ artifact: 'a.md' }]);
    expect(await audit(page, 'changed-file')).toEqual([]);
    await click('No');
    await sees('At work');
    expect(await page.locator('.toast .notice').count()).toBe(0);
  });
});

describe.skipIf(!CHROMIUM)('a note', () => {
  test('on an item, a row or a line of code has that line and quote, in every view', async () => {
    const run = await reviewing(
      '- one\n- two\n- three\n\n| a |\n| - |\n| first |\n| last |\n\n```js\nx();\ny();\n```\n\nA long\nparagraph.\n',
    );
    for (const line of [3, 8, 12]) await run.note(`plan.md:${line}`, `On ${line}.`);
    await run.click('Source');
    await run.note('plan.md:16', 'On 16.');
    await run.click('Rendered');
    expect(await run.page.locator('.prose textarea').count()).toBe(4);
    expect(await audit(run.page, 'notes')).toEqual([]);
    await run.click('plan.md');
    expect(await run.page.locator('.code textarea').count()).toBe(4);
    await run.click('Request changes');
    await run.sees('At work');
    expect((await run.last('review.changes_requested'))[0].note).toBe(
      'plan.md:3\n> - three\nOn 3.\n\nplan.md:8\n> | last |\nOn 8.\n\nplan.md:12\n> y();\nOn 12.\n\nplan.md:16\n> paragraph.\nOn 16.',
    );
  });

  test('outlasts a reload, follows its line, and is still sent if the line is gone', async () => {
    const run = await reviewing('Keep the files.\n\nDrop the rest.\n');
    await run.note('plan.md:1', 'Which?');
    await run.note('plan.md:3', 'Why?');
    run.write('runs/r/plan.md', 'A heading.\n\nKeep the files.\n');
    await run.page.reload();
    expect(await run.page.getByLabel('Note on plan.md:3', { exact: true }).inputValue()).toBe('Which?');
    await run.click('Request changes');
    await run.sees('At work');
    expect((await run.last('review.changes_requested'))[0].note).toBe(
      'plan.md:3\n> Keep the files.\nWhich?\n\nplan.md:3 (of an earlier version)\n> Drop the rest.\nWhy?',
    );
  });

  test('on a line that occurs twice stays with its own, and shows in Changes', async () => {
    const sections = (...titles) => titles.map((title) => `## ${title}\n\n- None\n`).join('\n');
    const run = await reviewing(sections('Scope', 'Risks', 'Other'));
    await run.note('plan.md:11', 'Really?');
    run.write('runs/r/plan.md', sections('New', 'Scope', 'Risks', 'Other'));
    await run.click('Approve');
    await run.click('Show the newer version');
    expect(await run.page.locator('.code').getByLabel('Note on plan.md:15', { exact: true }).inputValue()).toBe(
      'Really?',
    );
  });

  test("is kept after a colleague's approval, a refused Reopen and a reload of a widget, and a long one is shown whole", async () => {
    const run = await reviewing('A plan.');
    const { page, click, sees } = run;
    await run.note('plan.md:1', 'Mine.');
    await run.runtime.execute('r', { kind: 'approve', note: `${'long '.repeat(500)}END`, by: OWNER });
    await sees('Not sent: Review of plan');
    expect(await page.locator('.notice').innerText()).toContain('plan.md:1\n> A plan.\nMine.');
    await click('Show all');
    await sees('long END');
    await click('Reopen plan');
    await page.getByLabel('What should change?').fill('Start over.');
    await page.route('**/commands', async (route) => {
      await run.runtime.call('r', 'reviewer_select', {
        title: 'Which?',
        options: [...'ab'].map((id) => ({ id, label: `Option ${id}` })),
      });
      await route.continue();
    });
    await click('Reopen');
    await sees('Not sent: Reopen plan');
    await page.getByLabel('Option b').check();
    await page.getByLabel('A note, or an answer').fill('Typed.');
    await page.reload();
    await sees('Start over.');
    expect([
      await page.getByLabel('Option b').isChecked(),
      await page.getByLabel('A note, or an answer').inputValue(),
    ]).toEqual([true, 'Typed.']);
    expect(await audit(page, 'unsent')).toEqual([]);
  });
});

describe.skipIf(!CHROMIUM)('a decision', () => {
  test('is picked from a long list by filter and Enter, looks rejected if it is, and Back says what it voids', async () => {
    const run = await started({
      decisions: { pick: ['ship'], formula_rejected: ['ship'] },
      phases: [PLAN.phases[0], { id: 'build', advance: 'auto' }, { id: 'ship' }],
    });
    await run.runtime.write('r', 'runs/r/plan.md', 'A plan.');
    await run.complete();
    await run.review('approve');
    await run.complete();
    const options = Array.from({ length: 40 }, (_, at) => ({
      id: `o${at}`,
      label: `Formula ${at}`,
      detail: 'price*qty*0.1',
      decision: 'formula_rejected',
    }));
    await run.runtime.call('r', 'reviewer_decide', { title: 'Reject which?', options });
    const { page, click, sees, last } = await opened(run);
    await page.getByLabel('Filter the options').fill('formula 37');
    expect(await page.locator('.option').count()).toBe(1);
    expect(await audit(page, 'options')).toEqual([]);
    for (const key of ['Enter', 'Enter']) await page.getByLabel('Filter the options').press(key);
    await page.locator('.rejected', { hasText: 'Rejected' }).waitFor();
    await run.runtime.call('r', 'reviewer_select', { title: 'And?', options: options.slice(0, 2) });
    await click('Back to plan');
    expect(await page.getByRole('dialog').innerText()).toMatch(
      /no longer count\s+plan\s+build.*voided\s+formula_rejected: o37/s,
    );
    expect(await last('phase.reopened')).toEqual([]);
    await click('Go back');
    await sees('At work: plan');
  });

  test('on open questions, the main action sends the answers', async () => {
    const place = project({
      'runthrough.yaml': { tester: { components: { shop: { tests: 'tests/', start: ['none'] } } } },
    }).commit();
    const { play, runtime } = await shipped('acceptance', place, 'Let a customer cancel an order');
    const [[, { text }]] = sharedSteps('acceptance', 'propose');
    const proposal = JSON.stringify({ ...JSON.parse(text), open_questions: ['Is the fee price*qty*0.1?'] });
    await play([
      ['emit', { path: '.runthrough/runs/r/private/proposal.json', text: proposal }],
      ['complete'],
      ['advance'],
    ]);
    const { page, sees } = await visit((await served(place)).at('r'));
    await page.locator('.items', { hasText: 'Is the fee price*qty*0.1?' }).waitFor();
    await page.getByLabel('Your answers').fill('It is.');
    expect(await page.getByRole('button', { name: 'Go on without answers' }).isDisabled()).toBe(true);
    expect(await audit(page, 'questions')).toEqual([]);
    await page.locator('.verdict .primary').click();
    await sees('At work');
    expect(await runtime.status('r')).toMatchObject({ phase: 'propose', feedback: { note: 'It is.' } });
  });
});
