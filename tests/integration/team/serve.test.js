// The page for a team.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { issueToken, removeMember } from '../../../src/store/postgres/admin.ts';
import { audit, CHROMIUM, visit } from '../../support/browser.js';
import { started } from '../../support/project.js';
import { PLAN, POSTGRES_URL, team } from '../../support/team.js';

async function serving(place, flags = '') {
  const running = place.spawn(`serve --port 0 --json ${flags}`.trim());
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const { url } = await vi.waitFor(() => JSON.parse(/^\{.*\}/s.exec(running.soFar())[0]), { timeout: 30_000 });
  const call = async (path, headers, body) => {
    const response = await fetch(new URL(path, url), { headers, method: body && 'POST', body: JSON.stringify(body) });
    return [response.status, await response.json()];
  };
  return { url, call, running };
}

describe('with no shared store', () => {
  const options = { reviewers: undefined, files: { 'runthrough.yaml': { reviewers: ['Zoë'] } } };

  test.each([
    ['--host 0.0.0.0', 'Nobody can sign in'],
    ['--host 127.example.com', 'Nobody can sign in'],
    ['--host 0.0.0.0 --user-header X-User', 'go together'],
    ['--user-header X-User --proxy anywhere', 'an IP address or a range'],
  ])('serve %s is refused', async (flags, text) => {
    const run = await started({ phases: [PLAN] }, options);
    expect(run.cli(`serve --port 0 ${flags}`, { timeout: 20_000 })).toMatchObject({
      status: 2,
      all: expect.stringContaining(text),
    });
  });

  test("a proxy's header counts only from the proxy, and only for a reviewer", async () => {
    const run = await started({ phases: [{ id: 'plan' }] }, options);
    await run.complete();
    const as = (name) => ({ 'x-user': Buffer.from(name).toString('latin1') });
    const elsewhere = await serving(run, '--user-header X-User --proxy 10.0.0.0/8');
    expect((await elsewhere.call('api/runs', as('Zoë')))[0]).toBe(403);
    const { call, running } = await serving(run, '--user-header X-User --proxy 127.0.0.1');
    for (const headers of [{}, as('Eve'), { ...as('Zoë'), origin: 'http://other.example' }])
      expect((await call('api/runs', headers))[0]).toBe(403);
    expect(await call('health')).toEqual([200, { ok: true }]);
    const [, { entries }] = await call('api/runs/r/commands', as('Zoë'), {
      kind: 'approve',
      review: 3,
      by: { name: 'Eve' },
    });
    expect(entries[0]).toMatchObject({ event: 'phase.approved', actor: 'Zoë', channel: 'page' });
    running.child.kill('SIGTERM');
    expect((await running).status).toBe(0);
  });
});

describe.runIf(POSTGRES_URL)('with a shared store', () => {
  async function office(ids = ['r']) {
    const settings = (nameOf) => ({
      reviewers: { people: [nameOf('ann'), 'ben', 'cy'], approvals: 2, not_starter: true },
    });
    const made = await team([PLAN], { settings });
    const [ann, server] = [await made.join('ann'), await made.join('server', 'server')];
    for (const id of ids) {
      await ann.start({ id, task: `Task ${id}` });
      await ann.submit({ [`runs/${id}/plan.md`]: 'The plan' }, id);
    }
    const tokens = {};
    for (const name of [ann.name, 'ben', 'cy', 'guest']) tokens[name] = await issueToken(made.database, name);
    return {
      ...made,
      ann,
      tokens,
      as: (name) => ({ authorization: `Bearer ${tokens[name]}` }),
      ...(await serving(server)),
    };
  }

  test('each token is one person, who sees what waits for them, until it is revoked', async () => {
    const { call, as, tokens, ann, database } = await office();
    const waiting = () =>
      Promise.all(
        [ann.name, 'ben', 'cy', 'guest'].map(async (name) => (await call('api/updates', as(name)))[1].waiting),
      );
    expect(await waiting()).toEqual([0, 1, 1, 0]);
    const approve = async (name) => (await call('api/runs/r/commands', as(name), { kind: 'approve', review: 3 }))[0];
    expect([await approve(ann.name), await approve('guest'), await approve('ben'), await approve('ben')]).toEqual([
      409, 409, 200, 409,
    ]);
    await expect.poll(waiting, { timeout: 20_000 }).toEqual([0, 0, 1, 0]);
    expect((await call(`api/runs?token=${tokens.cy}`))[0]).toBe(401);
    expect(JSON.stringify(await database.query('select * from runthrough.tokens'))).not.toContain(tokens.cy);
    await removeMember(database, 'cy');
    expect(await approve('cy')).toBe(401);
    expect(ann.cli('serve --port 0', { timeout: 20_000 }).all).toContain('--as server');
  });

  test('the server filters and limits the inbox, and a limit hides none of my runs behind those of others', async () => {
    const { call, as } = await office(['a', 'b', 'c', 'd']);
    for (const id of ['b', 'c', 'd']) await call(`api/runs/${id}/commands`, as('ben'), { kind: 'approve', review: 3 });
    const ids = async (query) =>
      (await call(`api/runs?${query}`, as('ben')))[1]
        .map(({ id, for_others }) => (for_others ? id : id.toUpperCase()))
        .join('');
    expect([
      await ids('limit=1'),
      await ids('text=TASK+c'),
      await ids('text=%25'),
      await ids('status=complete'),
    ]).toEqual(['dcA', 'c', '', '']);
  });

  test.runIf(CHROMIUM)('a second review opens on what has changed only for who gave the last verdict', async () => {
    const { url, tokens, ann } = await office();
    await ann.act('request_changes', { note: 'More.' });
    await ann.submit({ 'runs/r/plan.md': 'The plan\n\nWith more' });
    for (const [name, count] of [
      [ann.name, 1],
      ['ben', 0],
    ]) {
      const { page, click, sees } = await visit(`${url}#/runs/r`);
      await page.getByLabel('Your token').fill(tokens[name]);
      await click('Sign in');
      await sees('With more');
      expect(await page.getByText('the version that you last reviewed').count()).toBe(count);
    }
  });

  test.runIf(CHROMIUM)('a link leads to its run after signing in', async () => {
    const { url, tokens } = await office();
    const { page, errors, click, sees } = await visit(`${url}#/runs/r`);
    await page.getByLabel('Your token').fill('wrong');
    await click('Sign in');
    await sees('was not accepted');
    expect(await audit(page, 'sign-in')).toEqual([]);
    await page.getByLabel('Your token').fill(` ${tokens.ben}\n`);
    await click('Sign in');
    await sees('It needs 2 approvals');
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByLabel('Download plan.md').click()]);
    expect([download.suggestedFilename(), download.url().includes(tokens.ben)]).toEqual(['plan.md', false]);
    await click('Approve');
    await sees('ben has approved this review already');
    expect(await audit(page, 'second-approval')).toEqual([]);
    await page.getByRole('link', { name: 'Runthrough' }).click();
    await page.getByRole('heading', { name: 'Waiting for others' }).waitFor();
    await sees('1 of 2 approvals');
    await click('Sign out');
    await page.getByLabel('Your token').waitFor();
    expect(errors.filter((one) => !one.startsWith('blob:'))).toEqual([]);
  });
});
