import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { DONE, dialect, PROGRAMS, until, userOf } from '../support/agents.js';
import { example } from '../support/manual.js';
import { ENV, project, ROOT } from '../support/project.js';
import { HAS_TMUX, terminal } from '../support/tmux.js';

const { write, shell, tool, complete } = dialect('pi');
const ARGS = ['--no-session', '--model', 'scripted/scripted', '--extension', join(ROOT, 'dist/pi-extension.js')];
const options = [
  { id: 'a', label: 'Apples' },
  { id: 'b', label: 'Beans', recommended: true },
];
const workflow = {
  schema_version: 1,
  decisions: { pick: ['plan'] },
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', writes: ['src/**'], shell: ['touch'], advance: 'auto' },
  ],
};

test('over RPC, widgets come as descriptors, only a fitting answer to the open one counts, and a run resumes', async () => {
  const place = project({ 'workflow.yaml': workflow }).commit();
  const user = await userOf('pi', [
    ...[write('src/early.js', 'x'), tool('reviewer_show', { title: 'Note', text: 'A remark.' })],
    ...[tool('reviewer_select', { title: 'Which?', decision: 'pick', options }), DONE],
    ...[{ ...write('runs/task/plan.md', 'The plan.'), say: 'A thought of the first phase.' }, complete, DONE],
    ...[write('src/a.js', 'a'), shell('touch stray'), complete, tool('remove', { path: 'stray' }), complete, DONE],
    ...[write('free.txt', 'Mine again.'), DONE],
  ]);
  const pi = spawn(PROGRAMS.pi, ['--mode', 'rpc', ...ARGS], { cwd: place.root, env: { ...ENV, ...user.env } });
  onTestFinished(() => void pi.kill('SIGKILL'));
  const messages = [];
  createInterface({ input: pi.stdout }).on('line', (line) => messages.push(JSON.parse(line)));
  const send = (message) => pi.stdin.write(`${JSON.stringify(message)}\n`);
  const next = async (method, text = '') => {
    const index = () => messages.findIndex((one) => one.method === method && JSON.stringify(one).includes(text));
    await until(() =>
      expect(index(), `${method} ${text} ${JSON.stringify(messages.filter((one) => one.method))}`).not.toBe(-1),
    );
    return messages.splice(index(), 1)[0];
  };
  const respond = ({ id }, value) =>
    send({ type: 'extension_ui_response', id, ...(value ? { value } : { cancelled: true }) });
  const answer = async (make) => {
    const request = await next('editor', 'runthrough:widget');
    const widget = JSON.parse(request.prefill);
    respond(request, JSON.stringify(make(widget)));
    return widget;
  };

  send({ type: 'prompt', message: '/runthrough-start . Task' });
  expect(JSON.parse((await next('notify', 'A remark.')).message.replace('runthrough:widget ', ''))).toMatchObject({
    widget: 'info',
  });
  const widget = await answer(() => ({ id: 'w1', choose: ['a'] }));
  expect(widget).toMatchObject({
    schema_version: 1,
    widget: 'select',
    phase: 'plan',
    options: [{ records: { type: 'pick' } }, {}],
  });
  await next('notify', 'is not the open one');
  await answer(({ id }) => ({ id, choose: ['c'] }));
  await next('notify', 'is not an option');
  await answer(({ id }) => ({ id, choose: 'a' }));
  await next('notify', 'An answer is a JSON object');
  await answer(() => undefined);
  await answer(({ id }) => ({ id, control: 'exit' }));
  await next('notify', '/runthrough-resume task');

  send({ type: 'prompt', message: '/runthrough-resume' });
  const request = await next('editor', 'runthrough:widget');
  const shown = example('docs/guides/own-agent.md', 'extension_ui_response');
  const ours = { "the dialog's id": request.id, w5: JSON.parse(request.prefill).id, users: 'b' };
  pi.stdin.write(shown.replace(/the dialog's id|w5|users/g, (word) => ours[word]));
  respond(await next('select', 'verdict'), 'Approve it all');
  const review = await next('select', 'verdict');
  await next('notify', 'The plan.');
  respond(review, review.options[0]);
  await next('notify', 'task is complete');
  send({ type: 'prompt', message: 'Now for something else.' });
  await until(() => expect(user.model.requests).toHaveLength(15));
  await user.model.finish();

  expect(user.told(1)).toContain('Cannot write');
  expect(user.told(10)).toContain('stray was added');
  expect(user.model.requests[7].text).not.toContain('A thought of the first phase.');
  expect(['src/early.js', 'src/a.js', 'free.txt'].map((path) => existsSync(place.path(path)))).toEqual([
    false,
    true,
    true,
  ]);
  expect(place.json('status').decisions).toMatchObject([{ subject: 'b' }]);
});

test.skipIf(!HAS_TMUX)("on Pi's own screen, a person starts a run, answers and approves", async () => {
  const place = project({ 'workflow.yaml': { ...workflow, phases: workflow.phases.slice(0, 1) } }).commit();
  const user = await userOf('pi', [
    tool('reviewer_decide', { title: 'Which?', decision: 'pick', options }),
    DONE,
    write('runs/task/plan.md', 'The plan.'),
    complete,
    DONE,
  ]);
  const { shows, type, press } = terminal(place.root, [PROGRAMS.pi, ...ARGS], user.env);
  await shows('pi-extension');
  type('/runthrough-start . Task');
  await shows('runthrough-start . Task');
  press('Enter');
  await shows(/Beans \(recommended\)/);
  press('Enter');
  await shows(/\[x\] 1\. Apples/);
  press('Down', 'Down', 'Down', 'Down', 'Enter');
  await shows('Your verdict on plan');
  press('Enter');
  await shows('task is complete');
  await user.model.finish();
  expect(place.json('status').decisions).toMatchObject([{ subject: 'a' }]);
});

test.each([
  ['Pi retries it', { enabled: true, baseDelayMs: 500, provider: { maxRetries: 0 } }, { fault: 429 }],
  ['Pi gives up', { enabled: false, provider: { maxRetries: 0 } }, { fault: 429, resetsIn: 1 }],
])('a 429 does not end the run when %s', async (_, retry, fault) => {
  const place = project({ 'workflow.yaml': { schema_version: 1, phases: [workflow.phases[1]] } }).commit();
  const user = await userOf('pi', [fault, { expect: '`src/**`', ...write('src/a.js', 'a') }, complete, DONE]);
  user.home.write('.pi/agent/settings.json', JSON.stringify({ retry }));
  const pi = spawn(PROGRAMS.pi, ['--mode', 'rpc', ...ARGS], { cwd: place.root, env: { ...ENV, ...user.env } });
  onTestFinished(() => void pi.kill('SIGKILL'));
  let output = '';
  pi.stdout.on('data', (chunk) => (output += chunk));
  pi.stdin.write(`${JSON.stringify({ type: 'prompt', message: '/runthrough-start . Task' })}\n`);
  await until(() => expect(output).toMatch(/task is \w+/));
  expect(output).toContain('task is complete');
  await user.model.finish();
});
