import { expect, onTestFinished, test } from 'vitest';
import { DONE, dialect, until, userOf } from '../support/agents.js';
import { DOWN, github } from '../support/github.js';
import { project } from '../support/project.js';
import { BACKUP_PROJECT, sharedSteps } from '../support/review.js';

test('delivery runs from issue to pull request, through an outage', async () => {
  const hub = await github();
  const place = project({
    ...BACKUP_PROJECT,
    'runthrough.yaml': { reviewers: ['lead'] },
  }).commit();
  const origin = project();
  origin.git('init', '--bare');
  place.git('remote', 'add', 'origin', origin.root);
  const { read, write, complete } = dialect('claude-code');
  const script = sharedSteps('delivery', 'specify', 'implement', 'verify-and-review').flatMap(
    ([kind, value], at, all) => {
      const path = value.path ?? `runs/r/${value.artifact}`;
      if (kind === 'emit') return [read(path), write(path, value.text)];
      return kind === 'complete' && all[at - 1][0] === 'emit' ? [complete, DONE] : [];
    },
  );
  const user = await userOf('claude-code', script);
  const env = { ...user.env, ...hub.env };
  await place.spawn('start delivery --issue acme/shop#12 --id r --worktree', { env });
  const running = place.spawn(['run', '--wait', '--poll', '0.2', ...user.flags], { env });
  onTestFinished(() => void running.child.kill('SIGKILL'));

  for (const phase of ['requirements', 'design', 'test-planning', 'tasks']) {
    await until(() => expect(hub.posted().at(-1), running.soFar()).toContain(`\`${phase}\` is ready`));
    hub.comment('lead', 'LGTM');
  }
  await until(() => expect(hub.labels).not.toContain('loop:tasks'));
  hub.faults = [DOWN];
  await until(() => expect(running.soFar()).toMatch(/sign-off passed its gate, and awaits review/));
  expect([hub.pulls, place.json('status').degraded]).toEqual([[], expect.arrayContaining(['label'])]);
  hub.faults = [];
  await until(() => expect(hub.posted().at(-1)).toContain('The change is in #40.'));
  hub.review('lead', 'APPROVED', origin.git('rev-parse', 'runthrough/r').trim());

  const { status, all } = await running;
  expect(status, all).toBe(0);
  expect([hub.labels, hub.posted().length, hub.pulls.length]).toEqual([['bug', 'loop:complete'], 6, 1]);
  expect(hub.pulls[0].body).toMatch(/is \*\*complete\*\*.*`sign-off` \| Approved by `lead`.*\*\*Proved.*AC2 passes/s);
  expect(origin.git('ls-tree', '-r', '--name-only', 'runthrough/r')).toContain('src/');
  for (const { text } of user.model.requests) expect(text).not.toContain(hub.env.GITHUB_TOKEN);
});
