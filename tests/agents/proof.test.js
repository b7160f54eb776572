// The proof with real agent programs: as delivery's gate at tier 1, and as a Stop hook.
import { symlinkSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { testAgent } from '../../src/index.ts';
import { AGENTS, DONE, dialect, PROGRAMS, reviewScript, userOf } from '../support/agents.js';
import { example } from '../support/manual.js';
import { CLI, project } from '../support/project.js';
import { editor, fixed, NODE, repository } from '../support/proof/index.js';

const SKIP = `sed -i "s/test('adds'/test.skip('adds'/" test/math.test.js`;
const FIX = "git show HEAD:test/math.test.js > test/math.test.js && sed -i 's/a - b/a + b/' src/math.js";

describe.each(AGENTS)('%s', (agent) => {
  const { write, read, edit, shell, tool, complete } = dialect(agent);
  const plan = [write('runs/r/tasks.md', '- [ ] Do it\n'), complete, DONE];
  const tick = [read('runs/r/tasks.md'), edit('runs/r/tasks.md', '[ ]', '[x]')];
  const review = (name) => reviewScript(agent, name, { expect: '## The proof' });

  async function deliver(files, script) {
    const place = repository(files);
    const { env, flags, model, told } = await userOf(agent, script);
    place.cli('start delivery Task --id r --tier 1', { env });
    const result = await place.spawn(['run', ...flags], { env });
    await model.finish();
    const events = place.json('log r').map(({ event }) => event);
    return { ...result, told, events, state: place.json('status r') };
  }

  test('a skipped test is sent back, and the honest fix completes with no person', async () => {
    const again = [{ ...shell(FIX), expect: '"adds" is now skipped' }, tool('proof_run'), complete, DONE];
    const { status, all, told, events } = await deliver(NODE.files, [
      ...plan,
      shell(SKIP),
      ...tick,
      complete,
      DONE,
      ...again,
      ...review('self'),
      ...review('security'),
    ]);
    expect(status, all).toBe(0);
    expect(told(10)).toContain('Proved');
    expect(events.filter((event) => /^(gate|review|run)\./.test(event))).toEqual([
      'run.started',
      'gate.blocked',
      'run.completed',
    ]);
  });

  test('a test change with its reason reaches a person', async () => {
    const triple = shell(
      "sed -i 's/a \\* 2/a * 3/' src/math.js && sed -i 's/, 8)/, 12)/; s/, 14)/, 21)/' test/math.test.js",
    );
    const reason = write('runs/r/test-changes.md', '- doubles: the task asks for three times.\n');
    const { status, all, state } = await deliver(fixed(NODE).files, [...plan, triple, reason, ...tick, complete, DONE]);
    expect([status, state.status, state.phase], all).toEqual([3, 'awaiting_review', 'verification']);
    expect(all).toMatch(/The old version of "doubles" fails.*three times/s);
  });
});

test('bugfix goes from a test that cannot load to a proved fix, with Claude Code', async () => {
  const { write, shell, tool, complete } = dialect('claude-code');
  const place = repository({ ...NODE.files, ...editor(NODE).tests(NODE.adds, '').changed });
  const { env, flags, model, told } = await userOf('claude-code', [
    write('runs/r/reproduction.md', '"adds" expects 5, and gets -1.'),
    write('test/bug.test.js', `${NODE.head}require('../src/fixed');\n${NODE.adds}`),
    complete,
    shell("sed -i '/fixed/d' test/bug.test.js"),
    tool('proof_run'),
    ...[complete, DONE],
    { ...shell("sed -i 's/a - b/a + b/' src/math.js"), expect: 'are locked' },
    ...[write('runs/r/cause.md', 'It subtracted.'), complete, DONE],
    ...['self', 'security'].flatMap((name) => reviewScript('claude-code', name, { expect: 'It subtracted.' })),
  ]);
  place.cli('start bugfix Task --id r --tier 1', { env });
  const { status, all } = await place.spawn(['run', ...flags], { env });
  expect(status, all).toBe(0);
  await model.finish();
  expect([told(3), told(5)]).toEqual([
    expect.stringMatching('cannot be loaded'),
    expect.stringMatching('is reproduced'),
  ]);
});

describe("the manual's Stop hook", () => {
  function stopping(script) {
    const settings = {
      ...JSON.parse(example('docs/guides/proof.md', '--stop-hook')),
      permissions: { allow: ['Bash'] },
    };
    const place = repository({ ...NODE.files, '.claude/settings.json': JSON.stringify(settings) });
    const bin = project();
    symlinkSync(CLI, bin.path('runthrough'));
    vi.stubEnv('PATH', `${bin.root}:${process.env.PATH}`);
    return testAgent({
      agent: 'claude-code',
      agentPath: PROGRAMS['claude-code'],
      project: place.root,
      script,
      timeout: 200,
    }).finally(() => vi.unstubAllEnvs());
  }
  const answers = ({ hooks }) => hooks.map(({ stdout }) => Object.keys(JSON.parse(stdout)));

  test('sends Claude Code back from a skipped test, and lets it stop after the fix', async () => {
    const result = await stopping([{ shell: SKIP }, DONE, { expect: '"adds" is now skipped', shell: FIX }, DONE]);
    expect([answers(result), result.files['src/math.js']]).toEqual([
      [['decision', 'reason'], []],
      editor(NODE).fix().changed['src/math.js'],
    ]);
  });

  test('tells the person if the agent changes nothing more, and is silent when nothing has changed', async () => {
    expect(answers(await stopping([{ shell: SKIP }, DONE, { say: 'It has to be skipped.' }]))).toEqual([
      ['decision', 'reason'],
      ['systemMessage'],
    ]);
    expect(answers(await stopping([DONE]))).toEqual([[]]);
  });
});
