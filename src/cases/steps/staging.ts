import { checkKey, checkProperties } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import { labelOf, type Snapshot } from '../predict/token.js';
import type { Properties } from '../values.js';
import { stepKind } from './step-kind.js';

/** Creates a transient entity. */
export const create = stepKind({
  name: 'create',
  add(step, typeName: string, given: unknown, options?: { error?: string }) {
    const type = step.type(typeName);
    const properties = step.properties(type, given, true, options?.error);
    const key = properties[type.key];
    if (typeof key === 'string') step.entity = { type: type.name, key };
    step.onSuccess(() => step.entities.add(type.name, 'transient', { properties, links: {} }));
    return { type: type.name, properties };
  },
  async execute(run, { type, properties }) {
    await run.trackIfRefused(type, properties);
    return run.driver.create(type, properties);
  },
});

/** Stages a copy of a transient entity. */
export const stage = stepKind({
  name: 'stage',
  add(step, token: unknown) {
    const source = step.source(token, ['transient']);
    stageCopy(step, source, source.properties);
  },
  execute: ({ driver, input }) => driver.stage(input),
});

/** Stages a copy of a staged or saved entity under another key. */
export const stageClone = stepKind({
  name: 'stageClone',
  add(step, token: unknown, givenKey: unknown) {
    const source = step.source(token, ['staged', 'saved']);
    const type = step.type(source.type);
    const key = checkKey(type, givenKey);
    stageCopy(step, source, { ...source.properties, ...checkProperties(type, { [type.key]: key }) });
    return key;
  },
  execute: (run, key) => run.driver.stageClone(run.ownInput(), key),
});

/** Stages a new version of a saved entity. */
export const stageVersion = stepKind({
  name: 'stageVersion',
  add(step, token: unknown) {
    const source = step.source(token, ['saved']);
    step.needs('versions', source.type);
    step.requireTransaction();
    const { entities } = step;
    step.onSuccess(() => entities.add(source.type, 'staged', source, source, source.entity));
  },
  execute: (run) => run.driver.stageVersion(run.ownInput()),
});

/** Withdraws a staged entity, and removes it from the links of other staged entities. */
export const abandon = stepKind({
  name: 'abandon',
  add(step, token: unknown) {
    const source = step.source(token, ['staged']);
    step.onSuccess(() => {
      const abandoned = step.entities.move(source, 'abandoned');
      dropLinksTo(step, [source], 'staged');
      return abandoned;
    });
  },
  execute: ({ driver, input }) => driver.abandon(input),
});

function stageCopy(step: CaseStepBuilder, source: Snapshot, properties: Properties): void {
  const { entities } = step;
  step.requireTransaction();
  const links = entities.linksOf(source, (member) => {
    if (member.state === 'transient') step.fails('invalid_reference', `it links to the transient ${labelOf(member)}`);
    step.requireNotStranded(member);
    return member.state !== 'abandoned' && member;
  });
  step.takesKey(source.type, String(properties[step.type(source.type).key]));
  step.onSuccess(() => entities.add(source.type, 'staged', { properties, links }, source));
}

/** Removes `targets` from the links of every entity in `state`. */
export function dropLinksTo(
  { entities, moved }: CaseStepBuilder,
  targets: Snapshot[],
  state: 'staged' | 'saved',
): void {
  const gone = new Set(targets.map(({ entity }) => entity));
  for (const referrer of new Set(targets.flatMap((target) => entities.referrers(target, state)))) {
    const links = entities.linksOf(referrer, (member) => !gone.has(member.entity) && member);
    moved.push(entities.move(referrer, state, { properties: referrer.properties, links }));
  }
}
