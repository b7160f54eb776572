import type { ValuePath } from '../../input/zod-issues.js';
import { COMPLETE } from '../workflow.js';
import type { NameChecker } from './names.js';
import type { WrittenWorkflow } from './schema.js';

/** Checks the names in a workflow's tiers, decisions and invariants. */
export function checkReferences(names: NameChecker, written: WrittenWorkflow): void {
  const { yaml } = names;
  const phases = (at: ValuePath, ids: string[]): (number | undefined)[] =>
    ids.map((id, index) => names.phase([...at, index], id));

  for (const [name, tier] of Object.entries(written.tiers)) {
    phases(['tiers', name, 'skip'], tier.skip);
    phases(['tiers', name, 'auto_approve'], tier.auto_approve);
  }
  if (written.default_tier !== undefined) {
    names.refer(['default_tier'], 'tier', written.default_tier);
  } else if (names.all('tier').length > 0) {
    const remedy = `Add default_tier, as one of: ${names.all('tier').join(', ')}.`;
    yaml.report(['tiers'], '"tiers" needs "default_tier".', remedy);
  }

  for (const [type, where] of Object.entries(written.decisions)) {
    phases(['decisions', type], where);
    if (where.length === 0) yaml.report(['decisions', type], 'no phase may record it.', 'List at least one phase.');
  }

  written.invariants.forEach(({ before, approved, tiers = [] }, index) => {
    const at = ['invariants', index];
    const targets = [...names.phases, COMPLETE];
    const isKnown = yaml.checkName([...at, 'before'], 'phase', before, targets);
    const limit = isKnown ? targets.indexOf(before) : targets.length;
    phases([...at, 'approved'], approved).forEach((position, item) => {
      if (position === undefined || position < limit) return;
      const message = `"${approved[item]}" cannot be approved before "${before}" is reached.`;
      yaml.report([...at, 'approved', item], message, `List only phases that come before "${before}".`);
    });
    for (const [item, tier] of tiers.entries()) names.refer([...at, 'tiers', item], 'tier', tier);
  });
}
