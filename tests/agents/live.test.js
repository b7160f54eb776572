import { expect, test } from 'vitest';
import { AGENTS, DONE, dialect, userOf } from '../support/agents.js';
import { project } from '../support/project.js';

const workflow = {
  schema_version: 1,
  decisions: { pick: ['plan'] },
  commands: { tests: ['node', 'app.js'] },
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', writes: ['app.js'], prerequisites: [{ command_succeeds: 'tests' }] },
  ],
};
const options = [
  { id: 'a', label: 'A' },
  { id: 'b', label: 'B', recommended: true },
];

async function live(agent, scenario, script, flags = []) {
  const place = project({
    'workflow.yaml': workflow,
    'scenarios/one/scenario.yaml': { task: 'The live task', steps: [], ...scenario },
    'app/app.js': 'process.exit(1)',
  });
  const user = await userOf(agent, script);
  const { status, stdout } = await place.spawn(['test', '--live', '--json', ...user.flags, ...flags], {
    env: user.env,
  });
  await user.model.finish();
  return { status, user, result: JSON.parse(stdout).scenarios[0] };
}

test.each(AGENTS)(
  '%s gets the task, the recommended options and real commands, and repeats give a pass rate',
  async (agent) => {
    const { write, tool, complete } = dialect(agent);
    const attempt = (plan) => [
      ...[
        { ...tool('reviewer_select', { title: 'Which?', decision: 'pick', options }), expect: 'The live task' },
        DONE,
      ],
      ...[write('runs/scenario/plan.md', plan), complete, DONE],
      ...[
        complete,
        { ...dialect(agent).read('app.js'), expect: 'tests failed' },
        write('app.js', '// Fixed.\n'),
        complete,
        DONE,
      ],
    ];
    const expected = {
      status: 'complete',
      decisions: [{ type: 'pick', subject: 'b' }],
      artifacts: { 'plan.md': { contains: 'Good' } },
      phases: ['plan'],
    };
    const { status, result } = await live(
      agent,
      { project: '../../app', expect: expected },
      [...attempt('Good.'), ...attempt('Poor.')],
      ['--repeat', '2'],
    );
    expect([status, result]).toMatchObject([
      1,
      { status: 'failed', attempts: { passed: 1, of: 2, rate: 0.5 }, usage: { turns: 20 } },
    ]);
    expect(result.message).toContain('plan.md contains "Good"');
  },
);

const { write, tool, complete } = dialect('claude-code');

test('it stops where the scenario ends, and a question is answered', async () => {
  const script = [
    tool('ask', { question: 'How?' }),
    DONE,
    { ...write('runs/scenario/plan.md', 'x'), expect: 'best judgement' },
    complete,
    DONE,
  ];
  const { status, result } = await live(
    'claude-code',
    { expect: { status: 'awaiting_review', phase: 'plan' } },
    script,
  );
  expect([status, result]).toMatchObject([0, { status: 'passed', walk: ['plan'] }]);
});

test('an outage is a failure, even where only conformance is checked', async () => {
  const { status, result } = await live('claude-code', { expect: { phases: ['plan'] } }, [{ fault: 500 }]);
  expect([status, result.message]).toEqual([1, expect.stringContaining('no reply from its model')]);
});

test('the command that a failure suggests keeps the model and the limits', async () => {
  const place = project({
    'workflow.yaml': workflow,
    'scenarios/one/scenario.yaml': { steps: [], expect: { status: 'complete' } },
  });
  const user = await userOf('claude-code', [{ fault: 500 }, { fault: 429 }]);
  const { all } = await place.spawn(['test', '--live', '--repeat', '2', '--max-cost', '2', ...user.flags], {
    env: user.env,
  });
  expect(all).toMatch(/Attempt 1: .*500.*Attempt 2: .*429/s);
  expect(all).toMatch(
    /runthrough test scenarios\/one --live --agent claude-code .* --model claude-sonnet-4-5 --max-cost 2 /,
  );
});
