import { describe, expect, test } from 'vitest';
import { HAS_SANDBOX } from '../../../scripts/programs.js';
import { QUESTION, stepsOf } from '../../support/ablation.js';
import { audit, CHROMIUM, visit } from '../../support/browser.js';
import { PLAN, reviewing, shipped } from '../../support/page.js';
import { project, started } from '../../support/project.js';
import { player, served, sharedSteps } from '../../support/review.js';
import { agentAt } from '../../support/sandbox.js';
import { clinic } from '../../support/warehouse.js';

describe.skipIf(!CHROMIUM)('the page', () => {
  test('of two tabs that approve at once, one does, and both then show the next phase', async () => {
    const one = await reviewing('A plan.');
    const two = await visit(one.server.at('r'), await one.page.context().newPage());
    // Each request is held until both have been sent.
    const held = [];
    await one.page
      .context()
      .route('**/commands', (route) => held.push(route) === 2 && Promise.all(held.map((each) => each.continue())));
    for (const tab of [one, two]) await tab.click('Approve');
    for (const tab of [one, two]) await tab.sees('At work: build');
    const toasts = () => Promise.all([one, two].map(({ page }) => page.locator('.toast .notice').count()));
    await expect.poll(async () => (await toasts()).sort()).toEqual([0, 1]);
    expect(await one.last('phase.approved')).toHaveLength(1);
  });

  test('a version that is no longer under review stays on the screen, cannot be approved, and is replaced by its changes on request', async () => {
    const run = await reviewing('# Plan\n\nKeep the files.\n');
    await run.sees('Keep the files.');
    run.write('runs/r/plan.md', '# Plan\n\nDelete the files.\n');
    expect((await run.review('approve')).outcome).toBe('blocked');
    await run.sees('There is a newer version');
    await run.click('Approve');
    await run.sees('The run has moved on since you looked');
    expect([await run.last('phase.approved'), await run.page.getByText('Delete the files.').count()]).toEqual([[], 0]);
    expect(await audit(run.page, 'stale')).toEqual([]);
    await run.click('Show it');
    await expect
      .poll(() => run.page.locator('.removed code, .added code').allTextContents())
      .toEqual(['Keep the files.', 'Delete the files.']);
    await run.click('Approve');
    await run.sees('At work: build');
  });

  test('files that changed before the page was opened are named, and what was not seen is not approved', async () => {
    const run = await reviewing('Delete the files.');
    run.write('runs/r/plan.md', 'Keep the files.');
    await run.page.reload();
    await run.sees('These files have changed since the review was requested');
    expect(await run.page.locator('.notice li, .checks .stale').allTextContents()).toEqual([
      'plan.md',
      'plan.md exists and is not empty',
    ]);
    expect(await audit(run.page, 'changed-files')).toEqual([]);
    run.write('runs/r/plan.md', 'Delete the files.');
    await run.click('Test the gate again');
    await run.sees('Look at them first');
    await run.sees('Delete the files.');
    expect(await run.last('phase.approved')).toEqual([]);
  });

  test.skipIf(!HAS_SANDBOX)(
    'a denial has a button, the form allows more, and a bad entry is kept to be corrected',
    async () => {
      const run = await agentAt({ phases: [{ id: 'build', shell: ['ls'] }] });
      await run.sh('git log --oneline');
      await run.call('ask', { question: 'May I read the history?' });
      const { page, sees, click, errors } = await visit((await served(run)).at('r'));
      await sees('The sandbox denied');
      expect(await audit(page, 'denial')).toEqual([]);
      await page.getByRole('button', { name: /^Allow .*git log/ }).click();
      await sees(/Allowed: .*git log/);
      expect(await page.getByText('The sandbox denied').count()).toBe(0);

      await page.getByLabel('What to allow').selectOption('port');
      await page.getByLabel('Local port').fill('<b>');
      await click('Allow for this run');
      await page.locator('.toast .notice').waitFor();
      expect(await page.getByLabel('Local port').inputValue()).toBe('<b>');
      await page.getByLabel('Local port').fill('5432');
      await click('Allow for this run');
      await sees('Allowed: port 5432');
      expect([await audit(page, 'allowed'), errors]).toEqual([[], []]);
      expect(run.json('log r').filter(({ event }) => event === 'sandbox.allowed')).toMatchObject([
        { target: 'git log', channel: 'page' },
        { target: '5432', channel: 'page' },
      ]);
    },
  );

  test('a run with no sandbox shows a badge', async () => {
    const run = await started(PLAN, { files: { 'runthrough.yaml': 'sandbox: off' } });
    const { page, sees } = await visit((await served(run)).at('r'));
    await sees('Sandbox off');
    expect(await audit(page, 'sandbox-off')).toEqual([]);
  });

  test('it keeps a draft through a restart of the server and catches up, or says that the token has changed', async () => {
    const run = await reviewing('A plan.');
    const { port, token } = run.server;
    await run.page.getByLabel('Your note').fill('A draft.');
    await run.server.close();
    await run.sees('The server is not answering');
    await run.runtime.comment('r', { id: '1', author: 'stranger', body: 'Hello', at: '2000-01-01' });
    const again = await served(run, { port, token });
    await run.sees('A comment by stranger was ignored');
    expect(await run.page.getByText('Entered plan').count()).toBe(1);
    await run.click('Approve');
    await run.sees('At work: build');
    expect(await run.last('phase.approved')).toMatchObject([{ note: 'A draft.' }]);
    await again.close();
    await served(run, { port });
    await run.sees('The server was restarted');
  });

  test("an agent's Markdown runs nothing, loads nothing, and hides nothing", async () => {
    const lines = [
      '<script>document.title = "owned"</script><img src=x onerror="document.title = 1">',
      '![pixel](http://127.0.0.1:1/pixel.png) ![own](icon.svg)',
      '[click](javascript:alert(1)) [file](../../secret.txt) [data](data:text/html,x) [web](https://example.com/)',
      '<!-- hidden order --> <style>body { display: none }</style> <iframe src="/"></iframe>',
      '[unused]: https://example.com/ "a silent order"',
      'safe\u202eexe.txt',
      `${'> '.repeat(150)}deep order`,
      '| a |\n| - |\n| b | a dropped cell |',
      '[titled](https://example.com/ "a titled order")',
      '```sql an order in a fence\nselect 1\n```',
      'x'.repeat(400),
    ];
    const { page, errors, sees, click } = await reviewing(lines.join('\n\n'));
    for (const text of [
      '<script>',
      'hidden order',
      'a silent order',
      'safe‹U+202E›exe.txt',
      'deep order',
      'a dropped cell',
      'a titled order',
      'an order in a fence',
    ])
      await sees(text);
    expect(await page.locator('main :is(script, img, style, iframe)').count()).toBe(0);
    const links = await page
      .locator('.prose a')
      .evaluateAll((all) => [...new Set(all.map(({ href, rel }) => `${href} ${rel}`))]);
    expect(links).toEqual(['https://example.com/ noopener noreferrer']);
    expect(await audit(page, 'hostile')).toEqual([]);
    await click('Source');
    expect([errors, await page.title()]).toEqual([[], '(1) Needs review: r · Runthrough']);
  });

  test('notes on lines are written and sent by keyboard alone', async () => {
    const { page, sees, last } = await reviewing('# Plan\n\nFirst.\n\nSecond.\n');
    await sees('Second.');
    const tabTo = async (name) => {
      const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
      for (let presses = 0; (await focused()) !== name; presses++) {
        expect(presses, name).toBeLessThan(20);
        await page.keyboard.press('Tab');
      }
    };
    await tabTo('Add a note on plan.md:1');
    for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    await page.locator('textarea:focus').waitFor();
    await page.keyboard.type('Say how.');
    await tabTo('Request changes');
    await page.keyboard.press('Enter');
    await page.locator('h2:focus', { hasText: 'At work: plan' }).waitFor();
    expect(await last('review.changes_requested')).toMatchObject([{ note: 'plan.md:5\n> Second.\nSay how.' }]);
  });

  test('all six widgets, a child, a question, retract, restore, skip, and reopening with what it voids', async () => {
    const run = await started({
      decisions: { pick: ['build'] },
      phases: [PLAN.phases[0], { ...PLAN.phases[1], artifacts_optional: ['notes.md'] }, PLAN.phases[2]],
    });
    const { play } = player(run.runtime, 'r');
    const call = (tool, args) => play([['call', { tool, args }]]);
    await play([
      ['emit', { artifact: 'plan.md', text: 'A plan.' }],
      ['complete'],
      ['approve'],
      ['emit', { artifact: 'notes.md', text: 'Some *notes*.' }],
    ]);
    const { page, click, sees, errors } = await visit((await served(run)).at('r'));
    await call('reviewer_show', { title: 'For your information', text: 'It is **going** well.' });
    await call('reviewer_show', { title: 'Have a look', artifact: 'notes.md' });
    await sees('It is going well.');
    await sees('Some notes.');
    const opens = { widget: 'freetext', title: 'Which beans?', decision: 'pick', subject: 'kind' };
    await call('reviewer_select', {
      title: 'Which?',
      decision: 'pick',
      options: [
        { id: 'a', label: 'Apples', recommended: true },
        { id: 'b', label: 'Beans', opens },
      ],
    });
    await page.getByLabel('Beans').check();
    expect(await audit(page, 'select')).toEqual([]);
    await click('Choose');
    await page.getByLabel('Your answer').fill('Broad');
    await click('Answer');
    await sees('At work');
    await call('reviewer_decide', {
      title: 'And?',
      decision: 'pick',
      options: ['x', 'y', 'z'].map((id) => ({ id, label: `Option ${id}` })),
    });
    for (const id of 'xz') await page.getByLabel(`Option ${id}`).check();
    await click('Choose');
    await sees('At work');
    await call('reviewer_confirm', { title: 'Good?', artifact: 'notes.md', decision: 'pick' });
    await click('Yes');
    await sees('At work');
    await call('ask', { question: 'How many?' });
    await page.getByLabel('Your reply').fill('Nine');
    await click('Reply');
    await sees('At work');
    await click('Retract x');
    await click('Retract');
    await page.locator('del', { hasText: 'x' }).waitFor();
    expect((await run.status()).decisions.map(({ subject, detail }) => `${subject} ${detail}`)).toEqual([
      'b Beans',
      'kind Broad',
      'z Option z',
      'notes.md ',
    ]);

    run.write('runs/r/plan.md', 'Tampered.');
    await run.complete();
    await sees('Approved files have changed');
    expect(await audit(page, 'obstacles')).toEqual([]);
    await click('Restore');
    await sees('restored plan.md');
    await click('Reopen plan');
    expect(await page.getByRole('dialog').innerText()).toMatch(
      /no longer count\s+plan.*voided\s+pick: b.*archived\s+notes.md/s,
    );
    expect(await audit(page, 'reopen')).toEqual([]);
    await click('Reopen');
    await click('Show earlier');
    await expect.poll(() => page.locator('del').count()).toBe(6);
    expect(await page.locator('del', { hasText: 'owner approved plan' }).count()).toBe(1);
    expect(await page.locator('.timeline li', { hasText: 'answered' }).last().innerText()).toMatch(/answered\s+Beans$/);
    await play([['complete'], ['approve']]);
    await click('Skip this phase');
    await click('Skip');
    await sees('At work: ship');
    expect(errors).toEqual([]);
  });

  test('the inbox is live, and a change shows with its diff and evidence', async () => {
    const place = project({
      'runthrough.yaml': '',
      'src/backup.js':
        'export function backup(files) {\n  for (const file of files) console.log(`Copying ` + file);\n}\n',
    }).commit();
    const { page, sees, click } = await visit((await served(place)).url);
    await sees('This project has no run');
    await shipped('delivery', place, 'Retry uploads that time out', 'retry-uploads');
    await shipped('delivery', place, 'Drop the old importer', 'old-importer');
    place.write('.git/runthrough/runs/old-importer/ledger.jsonl', 'torn\n');
    const design = await shipped('delivery', place, 'Add a --quiet flag to the backup command', 'quiet-flag');
    const specify = sharedSteps('delivery', 'specify');
    const upTo =
      specify.findLastIndex(([kind], at) => kind === 'complete' && specify[at - 1][1].artifact === 'design.md') + 1;
    await design.play(specify.slice(0, upTo));
    await sees('1 run waiting for you');
    expect(await page.locator('h2').allTextContents()).toEqual(['Waiting for you', 'Damaged', 'In progress']);
    expect(await audit(page, 'inbox')).toEqual([]);
    await page.getByRole('link', { name: /quiet flag/ }).click();
    await page
      .getByRole('button', { name: /^Add a note on design.md/ })
      .nth(2)
      .click();
    await page.getByRole('textbox', { name: /^Note on/ }).fill('Errors must still be printed.');
    expect(await audit(page, 'design')).toEqual([]);
    await design.play([...specify.slice(upTo), ...sharedSteps('delivery', 'implement', 'verify-and-review')]);
    place.write(
      'src/backup.js',
      'export function backup(files, { quiet } = {}) {\n  for (const file of files) quiet || console.log(`Copying ` + file);\n}\n',
    );
    await design.play([['complete']]);
    await sees('tests exited 0 in sign-off');
    expect(await page.locator('.removed').first().innerText()).toContain('backup(files) {');
    expect(await page.locator('.now h3').allTextContents()).toEqual([
      'The proof',
      'src/backup.js',
      'What the gates checked',
      'Reviews: 3 child runs',
    ]);
    expect(await audit(page, 'sign-off')).toEqual([]);
    await click('Approve');
    await sees('The run is complete');
    await click('Files');
    await click('tasks.md');
    await sees('☑');
    expect(await audit(page, 'complete')).toEqual([]);
  });

  test("extensions' views: the linking, SQL beside its rows, and each expectation with its dataset and verdict", async () => {
    const tester = { components: { shop: { tests: 'tests/', start: ['none'] } } };
    const place = clinic({ 'runthrough.yaml': { tester } }).commit();
    const sql = await shipped('nl2sql', place, QUESTION);
    await sql.play([...stepsOf('quick-to-linking', 'write-linking'), ['complete']]);
    const server = await served(place);
    const { page, sees } = await visit(server.at('r'));
    await page.getByRole('row', { name: 'ablation clinic.procedures.name Cryoablation' }).waitFor();
    expect(await audit(page, 'linking')).toEqual([]);
    await sql.play([['approve'], ['advance'], ...stepsOf('ctes', 'final').slice(0, -2)]);
    await page.getByRole('row', { name: 'P-001 2' }).waitFor();
    expect((await page.locator('.keyword').allTextContents()).slice(0, 3)).toEqual(['with', 'as', 'select']);
    expect(await audit(page, 'sql')).toEqual([]);

    const tested = await shipped('acceptance', place, 'Let a customer cancel an order', 't');
    const steps = sharedSteps('acceptance', 'agree', 'build', 'write-tests');
    await tested.play([
      ...steps.map(([kind, value]) => [
        kind,
        value.artifact === 'proposal.json' ? { ...value, path: '.runthrough/runs/t/private/proposal.json' } : value,
      ]),
      ['complete'],
    ]);
    await page.goto(server.at('t'));
    await sees('The verdict');
    await page.getByRole('row', { name: /^E1 passed .* via command: [^[{]*$/ }).waitFor();
    expect(await page.locator('.now .card').first().getAttribute('class')).toContain('good');
    await sees('2 of 2 expectations passed.');
    expect(await audit(page, 'verdict')).toEqual([]);
  });
});
