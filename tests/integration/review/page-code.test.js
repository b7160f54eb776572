import { existsSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { QUESTION, ROWS, stepsOf } from '../../support/ablation.js';
import { audit, CHROMIUM, rendersWhile, visit } from '../../support/browser.js';
import { opened, shipped } from '../../support/page.js';
import { started, worktreeOf } from '../../support/project.js';
import { served } from '../../support/review.js';
import { clinic } from '../../support/warehouse.js';

const BUILD = { phases: [{ id: 'build', writes: ['**'] }] };
const rows = (count) => Array.from({ length: count }, (_, at) => `export const row${at + 1} = ${at};\n`).join('');
const fileNames = (page) => page.locator('.now .toggle').allTextContents();

async function withCode(files, options) {
  const run = await started(BUILD, { git: true, ...options });
  for (const [name, text] of Object.entries(files)) await run.runtime.write('r', name, text);
  await run.complete();
  return opened(run);
}

describe.skipIf(!CHROMIUM)('a diff', () => {
  test('lists its files with totals, has colours, collapses large and viewed files, and keeps a name in view', async () => {
    const { page, sees } = await withCode({
      'a.js': rows(12),
      'b.js': rows(1600),
      'c.js': rows(401),
      'd.py': 'def f():\n    return "x"\n',
    });
    await sees('Collapsed below: 2 of 4 files');
    expect(
      await page.locator('.card', { hasText: '4 files changed' }).locator('.totals .plus').allTextContents(),
    ).toEqual(['+2,015', '+12', '+1,600', '+401', '+2']);
    expect([await page.locator('.added').count(), await page.locator('.keyword').last().innerText()]).toEqual([
      14,
      'return',
    ]);
    expect(await audit(page, 'diff')).toEqual([]);
    await page.getByLabel('Viewed a.js').check();
    await page.reload();
    await expect.poll(() => page.locator('.added').count(), { timeout: 10_000 }).toBe(2);
    // By role, each would be searched for among thousands of buttons.
    await page.locator('.toggle', { hasText: 'b.js' }).click();
    await page.locator('.more', { hasText: 'Show the 100 other lines' }).click();
    await expect.poll(() => page.locator('.added').count()).toBe(1602);
    await page.locator('.added').nth(900).scrollIntoViewIfNeeded();
    expect((await page.locator('header', { hasText: 'b.js' }).boundingBox()).y).toBe(0);
  });

  test('is not rendered again while a note is typed', async () => {
    const { page, note } = await withCode(Object.fromEntries([...'abcdefgh'].map((name) => [`${name}.js`, rows(375)])));
    await note('a.js:2', 'First');
    expect(await page.locator('.added').count()).toBe(3000);
    for (const field of [page.locator('.note textarea'), page.locator('.verdict textarea')])
      expect(await rendersWhile(page, () => field.pressSequentially('0123456789'))).toBeLessThan(3000);
  });

  test('opens on the difference from the last review, with removed and reverted files', async () => {
    const run = await withCode(
      { 'kept.js': 'one();\n', 'added.js': 'two();\n', 'old.js': 'edited();\n', 'same.js': 'same();\n' },
      { files: { 'old.js': 'old();\n' } },
    );
    await run.page.getByLabel('Your note').fill('Do less.');
    await run.click('Request changes');
    await run.sees('At work');
    rmSync(run.path('added.js'));
    run.write('old.js', 'old();\n');
    run.write('kept.js', 'one();\nmore();\n');
    await run.complete();
    for (const { page, sees } of [run, await visit(run.server.at('r'))]) {
      await sees('No longer in the change');
      expect(await fileNames(page)).toEqual(['added.js', 'kept.js', 'old.js']);
      expect(await page.locator('.removed code, .added code').allTextContents()).toEqual([
        'two();',
        'more();',
        'edited();',
        'old();',
      ]);
    }
    expect(await audit(run.page, 'second-review')).toEqual([]);
    await run.click('The whole change');
    expect(await fileNames(run.page)).toEqual(['kept.js', 'same.js']);
  });
});

describe.skipIf(!CHROMIUM)('a complete run', () => {
  test('shows the diff that was signed off and who approved it, and says when the code has changed since', async () => {
    const run = await withCode({ 'a.js': 'signed();\n' });
    await run.click('Approve');
    await run.sees('The code has not changed since this run ended.');
    await run.page.locator('.card', { hasText: /Who approved what.*Reviewer approved build/s }).waitFor();
    run.write('a.js', 'later();\n');
    run.commit();
    await run.page.reload();
    await run.sees('The code has changed since this run ended');
    expect(await run.page.locator('.added code').allTextContents()).toEqual(['signed();']);
    expect(await audit(run.page, 'changed-since')).toEqual([]);
  });

  test('is not damaged by a look after its worktree was merged and removed', async () => {
    const run = await started(
      { phases: [{ id: 'build', writes: ['**'], artifacts_out: ['plan.md'] }] },
      { git: true, start: { worktree: true } },
    );
    const tree = worktreeOf(run, 'r');
    for (const name of ['a.js', 'runs/r/plan.md']) await run.runtime.write('r', name, 'signed();\n');
    await run.complete();
    const { page, click, sees } = await opened(run);
    await click('Approve');
    await sees('The run is complete');
    const { path, branch } = (await run.status()).worktree;
    // The page can show the ledger's last entry before the command has committed.
    await expect
      .poll(() => run.git('ls-tree', '-r', '--name-only', branch), { timeout: 30_000 })
      .toContain('runs/r/plan.md');
    run.git('merge', branch);
    run.git('worktree', 'remove', '--force', path);
    await page.reload();
    await sees('The code has not changed since this run ended.');
    expect([
      await page.locator('.notice').count(),
      existsSync(tree.path('.')),
      run.cli('verify r --complete').status,
    ]).toEqual([0, false, 0]);
  });

  test('of a question shows the rows, a chart and the SQL, and gives CSV or a workbook in one click', async () => {
    const place = clinic().commit();
    const { play } = await shipped('nl2sql', place, QUESTION);
    await play([
      ...stepsOf('quick-to-linking', 'write-linking'),
      ['complete'],
      ['approve'],
      ['advance'],
      ...stepsOf('ctes', 'final'),
      ['complete'],
    ]);
    const { page, click, sees, errors } = await visit((await served(place)).at('r'));
    await sees('The SQL');
    expect(
      await page.getByRole('img', { name: 'A chart of ablations by code' }).locator('b').allTextContents(),
    ).toEqual(['2', '1', '1']);
    const saved = async (label) =>
      readFileSync(await (await Promise.all([page.waitForEvent('download'), click(label)]))[0].path());
    expect([
      String(await saved('Download CSV')),
      (await saved('Download Excel')).toString('latin1', 0, 2),
      errors,
    ]).toEqual([ROWS, 'PK', []]);
    expect(await audit(page, 'answer')).toEqual([]);
  });
});

test.skipIf(!CHROMIUM)("an extension's wide table, series and marks are readable", async () => {
  const columns = Array.from({ length: 40 }, (_, at) => `column_${at}`);
  const cells = (row) =>
    columns.map(
      (_, at) =>
        [`2025-0${(row % 9) + 1}-01`, String(row * row), 'שלום עולם!', 'x'.repeat(120), 'A few plain words'][at % 5],
    );
  const views = [
    {
      title: 'Series',
      body: '',
      table: {
        columns: ['month', 'total'],
        rows: [0, 1, 2, 5, 6].map((row) => cells(row).slice(0, 2)),
        chart: { kind: 'line', labels: 0, values: [1] },
      },
    },
    {
      title: 'Wide',
      body: '',
      table: { columns, rows: Array.from({ length: 50 }, (_, row) => cells(row)) },
      marks: [{ file: 'a.js', line: 450, text: 'Never tested.', tone: 'warning' }],
    },
  ];
  const run = await started(
    { ...BUILD, uses: ['./wide.mjs'] },
    { git: true, files: { 'wide.mjs': `export default { name: 'wide', views: () => ${JSON.stringify(views)} };` } },
  );
  await run.runtime.write('r', 'a.js', rows(500));
  await run.complete();
  const { page, sees } = await opened(run);
  await sees('Never tested.');
  expect(await page.locator('.added:has(+ .remark) code').allTextContents()).toEqual(['export const row450 = 449;']);
  expect(await audit(page, 'wide')).toEqual([]);
  await page.setViewportSize({ width: 390, height: 800 });
  const measured = await page.getByRole('group', { name: 'Wide' }).evaluate((box) => {
    box.scrollTop = 500;
    const all = [...box.querySelectorAll('td, th')];
    return {
      overprinted: all.filter((cell) => cell.scrollWidth > cell.clientWidth).length,
      isSensible: all.every(({ offsetWidth }) => offsetWidth > 60 && offsetWidth < 390),
      header: Math.round(all[0].getBoundingClientRect().top - box.getBoundingClientRect().top),
      directions: all.slice(42, 44).map((cell) => getComputedStyle(cell).direction),
    };
  });
  expect(measured).toEqual({ overprinted: 0, isSensible: true, header: 0, directions: ['rtl', 'ltr'] });
});

test.skipIf(!CHROMIUM)('a CSV artifact is a table', async () => {
  const run = await started({ phases: [{ id: 'work', artifacts_out: ['rows.csv'] }] });
  await run.runtime.write('r', 'runs/r/rows.csv', '\ufeffname,total\r\n"Lee, ""Al""",2\r\n');
  await run.complete();
  const { page } = await opened(run);
  await expect
    .poll(() => page.locator('.rows :is(th, td)').allTextContents(), { timeout: 10_000 })
    .toEqual(['name', 'total', 'Lee, "Al"', '2']);
});
