// Small random workflows with children, inputs, fields, appends, drafts and rounds of review.
import fc from 'fast-check';

const rarely = (arbitrary, odds = 3) => fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, arbitrary);

function combined(leaf) {
  const either = fc.oneof(
    leaf,
    leaf.map((not) => ({ not })),
  );
  const pair = fc.tuple(leaf, either);
  return fc.oneof(
    { arbitrary: either, weight: 3 },
    pair.map((any) => ({ any })),
    pair.map((all) => ({ all })),
  );
}

/** One workflow tests its files in one of these ways only, since brute force tries every text that they tell apart. */
const TESTS = [
  (file) => [{ file_exists: file }],
  (file) => [{ file_exists: file }, { checkboxes_done: file }],
  (file) => [{ file_has_sections: [file, 'Title'] }],
  (file) => ['yes', 'no'].map((value) => ({ field_equals: [file, 'verdict', value] })),
];

/** A condition on an input, or on what these phases produce. `kinds` says which of them have children. */
function conditionOf({ about, hasInput }, kinds) {
  const files = kinds.flatMap((kind, index) => {
    if (kind === 'agent') return `p${index}.md`;
    return [`p${index}/`, kind === 'parallel' ? `p${index}/a/c.md` : `p${index}/`];
  });
  return combined(fc.constantFrom(...(hasInput ? [{ input: 'flag' }] : []), ...files.flatMap(about)));
}

const childOf = ({ about, hasInput }) =>
  fc.record({
    schema_version: fc.constant(1),
    inputs: fc.constant({ strict: { type: 'boolean', default: false } }),
    phases: fc
      .record({
        isRequired: fc.boolean(),
        advance: fc.constantFrom('auto', 'auto', 'review'),
        prerequisites: fc.array(
          combined(fc.constantFrom(...(hasInput ? [{ input: 'strict' }] : []), ...about('c.md'))),
          { maxLength: 1 },
        ),
      })
      .map(({ isRequired, ...phase }) => [
        { id: 'c', prompt: 'Work.', [isRequired ? 'artifacts_out' : 'artifacts_optional']: ['c.md'], ...phase },
      ]),
  });

function phaseOf(plan, index) {
  const { kinds, hasInput } = plan;
  const [id, kind, before] = [`p${index}`, kinds[index], kinds.slice(0, index)];
  const earlier = fc.nat(index).map((one) => `p${one}`);
  const call = {
    workflow: fc.constant('child.yaml'),
    inputs: rarely(fc.constant(hasInput ? { strict: '{inputs.flag}' } : undefined), 1),
  };
  const when = (odds) => (index > 0 ? rarely(conditionOf(plan, before), odds) : fc.constant());
  const named = fc.record({ ...call, when: when(3) });
  const own = {
    agent: {
      [index === 0 ? 'artifacts_out' : 'artifacts_optional']: fc.constant([`${id}.md`]),
      appends: index > 0 ? rarely(fc.constant(['p0.md']), 1) : fc.constant(),
      ticks:
        index > 0 ? rarely(fc.constantFrom(['p0.md'], ...(before[1] === 'parallel' ? [['p1/']] : []))) : fc.constant(),
      advance: fc.constantFrom('review', 'auto', 'auto', 'auto_if_empty'),
    },
    parallel: { parallel: fc.record({ a: named, b: rarely(named, 1), c: rarely(named) }) },
    boxes: { for_each: fc.record({ ...call, items: fc.constant('p0.md'), when: when(3) }) },
    list: { for_each: fc.record({ ...call, items: fc.constant('list.json') }) },
  }[kind];
  return fc.record({
    id: fc.constant(id),
    advance: fc.constantFrom('review', 'auto'),
    artifacts_optional: fc.constant(index === 0 && kinds.includes('list') ? ['list.json'] : undefined),
    ...own,
    skippable: rarely(fc.constant(true), 6),
    prerequisites: fc.array(conditionOf(plan, kinds.slice(0, index + 1)), { maxLength: index > 0 ? 2 : 1 }),
    when: when(5),
    on_changes: rarely(earlier, 2),
    on_blocked: rarely(fc.record({ reopen: earlier, attempts: fc.integer({ min: 1, max: 2 }) }), 4),
    review_rounds: rarely(fc.integer({ min: 1, max: 2 }), 4),
    keep_drafts: rarely(fc.constant(true), 4),
    keep_label: rarely(fc.constant(true), 6),
  });
}

const laterKind = fc.constantFrom('agent', 'parallel', 'boxes', 'list');

/** Each has its `child`, and may be the base that `workflow.yaml` extends. */
export const composedWorkflows = fc
  .record({
    kinds: fc.tuple(laterKind, rarely(fc.constant('agent'), 2)).map((later) => ['agent', ...later.filter(Boolean)]),
    about: fc.constantFrom(...TESTS),
    hasInput: fc.constantFrom(false, false, true),
  })
  .chain((plan) =>
    fc.record({
      child: childOf(plan),
      isExtended: fc.boolean(),
      schema_version: fc.constant(1),
      default_tier: fc.constant('full'),
      tiers: fc.constant({ full: {} }),
      inputs: fc.constant({ flag: { type: 'boolean', default: false } }),
      invariants: rarely(fc.constant([{ before: 'complete', approved: ['p1'] }]), 5),
      phases: fc.tuple(...plan.kinds.map((_, index) => phaseOf(plan, index))),
    }),
  )
  .map((workflow) => JSON.parse(JSON.stringify(workflow)));

/** The keys that these workflows are there to try. */
export const COMPOSING_KEYS = [
  ...['parallel', 'for_each', 'list.json', 'input', 'prompt', 'field_equals', 'appends', 'keep_drafts', 'keep_label'],
  ...['review_rounds', 'isExtended":true'],
];

const [hasTitle, isDone] = [(file) => ({ file_has_sections: [file, 'Title'] }), (file) => ({ checkboxes_done: file })];
const CALL = { workflow: 'child.yaml' };

const rare = (first, later, child = []) => ({
  child: { schema_version: 1, phases: [{ id: 'c', advance: 'auto', artifacts_out: ['c.md'], prerequisites: child }] },
  schema_version: 1,
  default_tier: 'full',
  tiers: { full: {} },
  phases: [{ artifacts_out: ['p0.md'], prerequisites: first }, ...later].map((phase, index) => ({
    id: `p${index}`,
    ...phase,
  })),
});

/**
 * Cases that random generation seldom produces: a gate that only two different children pass, one that only an append passes,
 * one that no append passes, and items that are always ticked by the time that a later phase asks.
 */
export const RARE_COMPOSED = [
  rare(
    [],
    [{ parallel: { a: CALL, b: CALL }, prerequisites: [{ not: hasTitle('p1/') }, { not: isDone('p1/') }] }],
    [{ any: [hasTitle('c.md'), isDone('c.md')] }],
  ),
  rare([{ not: hasTitle('p0.md') }], [{ appends: ['p0.md'], prerequisites: [hasTitle('p0.md')] }]),
  rare([hasTitle('p0.md')], [{ appends: ['p0.md'], prerequisites: [{ not: hasTitle('p0.md') }] }]),
  rare(
    [{ not: isDone('p0.md') }],
    [{ for_each: { items: 'p0.md', ...CALL } }, { artifacts_out: ['p2.md'], when: { not: isDone('p0.md') } }],
  ),
];
