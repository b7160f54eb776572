import assert from 'node:assert/strict';
import { join } from 'node:path';
import { put } from './eight-phases.js';
import { againstBareNode, CLI, PEAK } from './measure.js';

/**
 * Thirty phases in five tiers, with what makes states multiply: skippable phases, `when`, decisions and files that later
 * gates read, ways back with attempts, and invariants.
 */
function longWorkflow() {
  const ids = Array.from({ length: 30 }, (_, index) => `p${index}`);
  const isOptional = (index) => index % 3 === 1;
  const phases = ids.map((id, index) => {
    const prerequisites = [{ file_has_sections: [`${id}.md`, 'Summary', 'Risks'] }];
    const earlier = ids[index - 4];
    if (earlier)
      prerequisites.push({ any: [{ phase_skipped: earlier }, { file_contains: [`${earlier}.md`, 'Agreed'] }] });
    if (index % 5 === 0) prerequisites.push({ decision_exists: `choice_${id}` });
    if (index % 4 === 3) prerequisites.push({ command_succeeds: 'tests' });
    return {
      id,
      artifacts_out: [`${id}.md`],
      prerequisites,
      skippable: isOptional(index),
      advance: index % 4 === 3 ? 'auto' : 'review',
      on_changes: ids[Math.max(0, index - 2)],
      on_blocked: index % 4 === 3 ? { reopen: ids[index - 3], attempts: 3 } : undefined,
      when: index % 10 === 8 ? { file_contains: [`${ids[index - 2]}.md`, 'Risky'] } : undefined,
    };
  });
  const tier = (level) => ({
    skip: ids.filter((_, index) => isOptional(index) && index % 5 >= level),
    auto_approve: ids.filter((_, index) => index > 0 && index % 5 >= level),
  });
  return {
    schema_version: 1,
    default_tier: 5,
    tiers: Object.fromEntries([1, 2, 3, 4, 5].map((level) => [level, tier(level)])),
    decisions: Object.fromEntries(ids.filter((_, index) => index % 5 === 0).map((id) => [`choice_${id}`, [id]])),
    commands: { tests: ['npm', 'test'] },
    invariants: [
      { before: 'p1', approved: ['p0'] },
      { before: 'complete', approved: ['p12', 'p29'], tiers: [5] },
    ],
    phases,
  };
}

export function analysis(root) {
  put(join(root, 'workflow.yaml'), JSON.stringify(longWorkflow()));
  const check = againstBareNode([CLI, 'check', 'delivery', '--json'], root, 15);
  const long = againstBareNode(['--import', PEAK, CLI, 'check', '--json'], root, 3);
  const mutate = againstBareNode([CLI, 'test', 'delivery', '--mutate', '--json'], root, 3);
  const [proof, longProof, { mutation }] = [check, long, mutate].map(({ stdout }) => JSON.parse(stdout));
  assert.ok(proof.proved && longProof.proved);
  assert.equal(mutation.killed, mutation.total);
  const figure = (name, { value, detail }, most, size) => ({ name, value, most, detail: `${detail}; ${size}` });
  return [
    figure('check delivery, against node -e 0', check, 20, `${proof.states} states`),
    figure('check of 30 phases in 5 tiers, against the same', long, 200, `${longProof.states} states`),
    {
      name: 'Its peak memory',
      value: Number(long.stderr.trim().split('\n').at(-1)) / 1024,
      most: 500,
      unit: ' MB',
      detail: '',
    },
    figure('test delivery --mutate, against the same', mutate, 600, `${mutation.total} mutants`),
  ];
}
