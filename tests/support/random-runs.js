import fc from 'fast-check';

const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const upTo = (ids, index) => fc.constantFrom(...ids.slice(0, index + 1));

function conditionOf(ids) {
  const id = fc.constantFrom(...ids);
  const leaf = fc.oneof(
    id.map((one) => ({ file_exists: `${one}.md` })),
    id.map((one) => ({ checkboxes_done: `${one}.md` })),
    id.map((one) => ({ file_has_sections: [`${one}.md`, 'Title'] })),
    id.map((one) => ({ phase_skipped: one })),
    fc.constantFrom({ decision_exists: 'choice' }, { command_succeeds: 'check' }, { command_succeeds: 'check' }),
  );
  return fc.oneof(
    leaf,
    leaf.map((not) => ({ not })),
    fc.tuple(leaf, leaf).map((any) => ({ any })),
  );
}

function phaseOf(ids, index) {
  const id = ids[index];
  const files = [`${id}.md`, `${id}/`];
  return fc
    .record({
      required: fc.subarray(files),
      label: sometimes(fc.constant('shared')),
      advance: fc.constantFrom('review', 'auto', 'auto_if_empty'),
      skippable: fc.boolean(),
      writes: sometimes(fc.constant(['src/**'])),
      ticks: index > 0 ? sometimes(upTo(ids, index - 1).map((one) => [`${one}.md`])) : fc.constant(undefined),
      prerequisites: fc.array(conditionOf(ids.slice(0, index + 1)), { maxLength: 1 }),
      when: fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, conditionOf(ids)),
      on_changes: upTo(ids, index),
      on_blocked: sometimes(fc.record({ reopen: upTo(ids, index), attempts: fc.integer({ min: 1, max: 3 }) })),
    })
    .map(({ required, ...phase }) => ({
      id,
      artifacts_out: required,
      artifacts_optional: files.filter((file) => !required.includes(file)),
      ...phase,
    }));
}

/** Steps in the scenario language. `$` in an artifact stands for the phase that is current when the step is played. */
function stepsOf(ids) {
  const step = (kind, value = fc.constant({})) => value.map((one) => [{ kind, value: one }]);
  const owner = fc.constantFrom('$', ...ids);
  const path = fc.oneof(
    owner.map((id) => `runs/scenario/${id}.md`),
    owner.map((id) => `runs/scenario/${id}/part.txt`),
    fc.constantFrom('src/a.js', 'runs/scenario/execution-log.md'),
  );
  const text = fc.constantFrom('# Title\n\n- [x] Done\n', '# Title\n\n- [ ] Done\n', '# Title\r\n\r\nTODO', '');
  const work = ['$.md', '$/part.txt'].map((name) => ({
    kind: 'emit',
    value: { path: `runs/scenario/${name}`, text: '# Title\n\n- [x] Done\n' },
  }));
  const bare = (...kinds) => kinds.map((kind) => ({ kind, value: {} }));
  const select = { title: 'Pick', decision: 'choice', options: [{ id: 'a', label: 'A' }] };
  const confirm = { title: 'Fine?', decision: 'choice', artifact: '$.md' };
  const calls = [
    { tool: 'reviewer_select', args: select },
    { tool: 'reviewer_confirm', args: confirm },
  ];
  const answers = [{ choose: ['a'] }, { confirm: true }, { confirm: false }, { other: 'Else' }, { control: 'back' }];
  const bodies = ['LGTM', '/request-changes More', 'Hm', 'LGTM <!-- x:agent-comment -->'];
  const call = step('call', fc.constantFrom(...calls));
  const answer = step('answer', fc.constantFrom(...answers));
  return fc.oneof(
    { arbitrary: fc.constant([...work, ...bare('complete', 'approve')]), weight: 6 },
    { arbitrary: fc.constant([...work, ...bare('complete')]), weight: 4 },
    { arbitrary: step('restore'), weight: 2 },
    { arbitrary: fc.tuple(call, answer).map((pair) => pair.flat()), weight: 2 },
    ...['complete', 'approve', 'skip', 'restart', 'advance'].map((kind) => step(kind)),
    answer,
    step('emit', fc.record({ path, text })),
    step('edit', fc.record({ path, text })),
    step('remove', fc.record({ path })),
    fc
      .tuple(step('edit', fc.record({ path, text, by: fc.constant('agent') })), fc.subarray(bare('complete', 'accept')))
      .map((steps) => steps.flat()),
    fc.constant([
      ...work,
      ...bare('complete'),
      { kind: 'remove', value: { path: 'runs/scenario/$.md' } },
      ...bare('approve'),
    ]),
    step('request_changes', fc.constant({ note: 'More' })),
    step(
      'comment',
      fc.record({ body: fc.constantFrom(...bodies), author: fc.constantFrom('owner', 'owner', 'stranger') }),
    ),
    fc.subarray([
      { kind: 'ask', value: { question: 'Why?' } },
      { kind: 'reply', value: { text: 'So.' } },
    ]),
    step('reopen', fc.record({ phase: fc.constantFrom(...ids) })),
    step('retract', fc.constant({ type: 'choice' })),
    fc.constant([
      { kind: 'call', value: calls[0] },
      { kind: 'answer', value: answers[0] },
      { kind: 'retract', value: { type: 'choice' } },
    ]),
    step('allow', fc.constantFrom({ port: 5432 }, { write: 'out' }, { write: '.git' })),
    step('tracker', fc.constantFrom('down', 'up')),
    fc.constant([{ kind: 'tracker', value: 'up' }, ...bare('advance')]),
    step(
      'command',
      fc.constantFrom({ exit: 0 }, { exit: 1 }, { error: 'timed out' }).map((one) => ({ name: 'check', ...one })),
    ),
  );
}

export const randomRuns = fc.integer({ min: 1, max: 5 }).chain((count) => {
  const ids = Array.from({ length: count }, (_, index) => `p${index}`);
  const few = fc.subarray(ids, { maxLength: Math.min(2, count) });
  const invariant = fc
    .nat(count - 1)
    .chain((index) =>
      fc.record({ before: fc.constantFrom(...ids.slice(index + 1), 'complete'), approved: fc.constant([ids[index]]) }),
    );
  return fc.record({
    workflow: fc.record({
      schema_version: fc.constant(1),
      default_tier: fc.constant('only'),
      tiers: fc.record({ only: fc.record({ skip: few, auto_approve: few }) }),
      decisions: fc.constant({ choice: ids }),
      commands: fc.constant({ check: ['check'] }),
      invariants: fc.array(invariant, { maxLength: 1 }),
      phases: fc.tuple(...ids.map((_, index) => phaseOf(ids, index))),
    }),
    steps: fc
      .tuple(fc.array(stepsOf(ids), { maxLength: 30, size: 'max' }), fc.subarray([{ kind: 'cancel', value: {} }]))
      .map((steps) => steps.flat(2)),
  });
});
