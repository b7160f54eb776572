import { PredictionMismatch } from '../execute/execution.js';
import { checkKey } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import { labelOf, type Snapshot } from '../predict/token.js';
import { dropLinksTo } from './staging.js';
import { stepKind } from './step-kind.js';

/** Deletes a saved entity. */
export const remove = stepKind({
  name: 'delete',
  add(step, token: unknown) {
    const source = step.source(token, ['saved'], { deleted: 'not_found' });
    step.needs('deletes', source.type);
    predictDeletion(step, source);
  },
  execute: (run) => run.driver.delete(run.ownInput()),
});

/** Predicts a deletion. It takes the lineage, what cascades from it, their staged versions, and the saved links to them. */
export function predictDeletion(step: CaseStepBuilder, source: Snapshot): void {
  const { entities, moved } = step;
  const [deleted, restricting] = [new Set([source]), new Map<Snapshot, Snapshot>()];
  for (const target of deleted) {
    for (const referrer of entities.referrers(target, 'saved')) {
      step.needs('linked deletes', target.type);
      for (const { name, onDelete } of step.type(referrer.type).relationships.values()) {
        if (!referrer.links[name]?.includes(target.entity)) continue;
        if (onDelete === 'cascade') deleted.add(referrer);
        if (onDelete === 'restrict') restricting.set(referrer, target);
      }
    }
  }
  for (const [referrer, target] of restricting)
    if (!deleted.has(referrer))
      step.fails('conflict', `${labelOf(referrer)} links to ${labelOf(target)}, and restricts its deletion`);
  step.onSuccess(() => {
    const [token, ...cascaded] = [...deleted].map((head) => entities.move(head, 'deleted'));
    const versions = [...deleted].flatMap((head) => entities.stagedVersionsOf(head));
    moved.push(...cascaded, ...versions.map((version) => entities.move(version, 'deleted')));
    dropLinksTo(step, [...deleted], 'saved');
    return token;
  });
}

/** Finds a saved entity by key. A key that the case does not know is taken to be from outside it. */
export const lookup = stepKind({
  name: 'lookup',
  add(step, typeName: string, givenKey: unknown) {
    const type = step.type(typeName);
    const key = checkKey(type, givenKey);
    const known = findSaved(step, type.name, key);
    const content = { properties: { [type.key]: key }, links: {} };
    if (!known) step.onSuccess(() => step.entities.add(type.name, 'saved_lookup', content));
    if (known?.state !== 'saved') step.possibleError = 'not_found';
    return { type: type.name, key };
  },
  async execute(run, { type, key }) {
    const found = await run.driver.lookup(type, key);
    const entity = run.step.token?.expected;
    if (run.step.error !== undefined || entity?.state !== 'saved') return found;
    const [expected, actual] = [run.registry.describe(run.input), run.registry.describe(found)];
    if (found !== run.input) throw new PredictionMismatch('The lookup found a different entity.', { expected, actual });
    return found;
  },
});

/** Makes the step act on the saved or looked-up entity with this key, and returns it, if the case knows one. */
export function findSaved(step: CaseStepBuilder, type: string, key: string): Snapshot | undefined {
  step.entity = { type, key };
  const holders = step.entities.holdersOf(type, key);
  const known = holders.find(({ state }) => state !== 'staged');
  if (known) step.actsOn(known);
  else if (holders.length > 0) step.fails('not_found', 'the entity with that key is staged, and not yet saved');
  return known;
}
