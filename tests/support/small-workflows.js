import fc from 'fast-check';

const rarely = (arbitrary, odds = 3) => fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, arbitrary);

/** Mostly about this phase or an earlier one, so that most workflows get past their first gate. */
function conditionOf(ids, index) {
  const id = fc.oneof({ arbitrary: fc.constantFrom(...ids.slice(0, index + 1)), weight: 6 }, fc.constantFrom(...ids));
  const leaf = fc.oneof(
    id.map((one) => ({ file_exists: `${one}.md` })),
    id.map((one) => ({ checkboxes_done: `${one}.md` })),
    id.map((one) => ({ file_has_sections: [`${one}.md`, 'Title'] })),
    id.map((one) => ({ phase_skipped: one })),
    id.map((one) => ({ file_confirmed: [`${one}.md`, 'choice'] })),
    fc.constant({ decision_exists: 'choice' }),
    fc.constant({ command_succeeds: 'check' }),
    fc.constant({ tier: 'full' }),
  );
  const pair = fc.tuple(
    leaf,
    fc.oneof(
      leaf,
      leaf.map((not) => ({ not })),
    ),
  );
  return fc.oneof(
    { arbitrary: leaf, weight: 3 },
    leaf.map((not) => ({ not })),
    { arbitrary: pair.map((any) => ({ any })), weight: 2 },
    pair.map((all) => ({ all })),
  );
}

function phaseOf(ids, index) {
  const id = ids[index];
  const earlier = fc.constantFrom(...ids.slice(0, index + 1));
  return fc
    .record({
      isRequired: fc.boolean(),
      advance: fc.constantFrom('review', 'review', 'auto', 'auto_if_empty'),
      skippable: rarely(fc.constant(true)),
      ticks: index > 0 ? rarely(fc.constantFrom(...ids.slice(0, index).map((one) => [`${one}.md`])), 4) : fc.constant(),
      writes: rarely(fc.constant([`src/${id}.js`]), 6),
      prerequisites: fc.array(conditionOf(ids, index), { maxLength: 2 }),
      when: rarely(conditionOf(ids, Math.max(index - 1, 0))),
      review_if: rarely(conditionOf(ids, index)),
      on_changes: rarely(earlier, 2),
      on_blocked: rarely(fc.record({ reopen: earlier, attempts: fc.integer({ min: 1, max: 2 }) })),
    })
    .map(({ isRequired, ...phase }) => ({
      id,
      [isRequired ? 'artifacts_out' : 'artifacts_optional']: [`${id}.md`],
      ...phase,
    }));
}

/** Workflows of one to three phases, small enough for brute force on real files. */
export const smallWorkflows = fc.constantFrom(1, 2, 2, 3, 3).chain((count) => {
  const ids = Array.from({ length: count }, (_, index) => `p${index}`);
  const one = fc.subarray(ids, { maxLength: 1 });
  const invariant = fc.nat(count - 1).chain((index) =>
    fc.record({
      before: fc.constantFrom(...ids.slice(index + 1), 'complete'),
      approved: fc.constant([ids[index]]),
      tiers: rarely(fc.constant(['full']), 1),
    }),
  );
  return fc
    .record({
      schema_version: fc.constant(1),
      default_tier: fc.constant('full'),
      tiers: fc.record({ full: fc.constant({}), light: rarely(fc.record({ skip: one, auto_approve: one }), 1) }),
      decisions: fc.record({ choice: fc.subarray(ids, { minLength: 1, maxLength: Math.min(2, count) }) }),
      commands: fc.constant({ check: ['check'] }),
      invariants: rarely(invariant, 1).map((made) => (made ? [made] : [])),
      phases: fc.tuple(...ids.map((_, index) => phaseOf(ids, index))),
    })
    .map((workflow) => JSON.parse(JSON.stringify(workflow)));
});

const later = (first, last) => ({
  schema_version: 1,
  default_tier: 'full',
  tiers: { full: {} },
  decisions: { choice: ['p0'] },
  commands: { check: ['check'] },
  phases: [
    { id: 'p0', advance: 'auto', ...first },
    { id: 'p1', advance: 'auto', artifacts_out: ['p1.md'] },
    { id: 'p2', advance: 'auto', artifacts_out: ['p2.md'], ...last },
  ],
});

/**
 * Cases that random generation seldom produces: a last phase that reads the first, a decision that it undoes, and a skip
 * that only another skip allows.
 */
export const RARE = [
  later({ artifacts_out: ['p0.md'] }, { review_if: { file_has_sections: ['p0.md', 'Title'] } }),
  later({ artifacts_out: ['p0.md'], review_if: { any: [{ file_exists: 'p0.md' }, { command_succeeds: 'check' }] } }),
  later({ artifacts_optional: ['p0.md'] }, { prerequisites: [{ file_exists: 'p0.md' }] }),
  later({ artifacts_out: ['p0.md'] }, { when: { not: { file_has_sections: ['p0.md', 'Title'] } } }),
  later({ artifacts_out: ['p0.md'] }, { when: { decision_exists: 'choice' } }),
  {
    ...later(
      {
        artifacts_out: ['p0.md'],
        prerequisites: [{ any: [{ file_confirmed: ['p0.md', 'choice'] }, { decision_exists: 'choice' }] }],
      },
      { prerequisites: [{ not: { decision_exists: 'choice' } }] },
    ),
    decisions: { choice: ['p0', 'p2'] },
  },
  {
    ...later(),
    invariants: [{ before: 'p1', approved: ['p0'] }],
    phases: [
      { id: 'p0', skippable: true, artifacts_out: ['p0.md'], prerequisites: [{ not: { file_exists: 'p0.md' } }] },
      { id: 'p1', skippable: true, artifacts_out: ['p1.md'] },
    ],
  },
];

/** Only a reopen writes the file that the second phase ticks, and then that phase is no longer empty. */
export const REWRITTEN = {
  ...later(),
  phases: [
    { id: 'p0', advance: 'auto', artifacts_optional: ['p0.md'], when: { decision_exists: 'choice' } },
    { id: 'p1', advance: 'auto_if_empty', artifacts_optional: ['p1.md'], ticks: ['p0.md'] },
    { id: 'p2', artifacts_out: ['p2.md'], prerequisites: [{ file_exists: 'p0.md' }] },
  ],
};
