import { checkKey, checkProperties } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import type { Snapshot } from '../predict/token.js';
import type { Properties } from '../values.js';
import { stepKind } from './step-kind.js';

/** Creates a transient entity. */
export const create = stepKind({
  name: 'create',
  add(step, typeName: string, given: unknown) {
    const type = step.type(typeName);
    const properties = checkProperties(type, given);
    step.entity = { type: type.name, key: checkKey(type, properties[type.key]) };
    step.onSuccess(() => step.entities.add(type.name, 'transient', { properties, links: {} }));
    return { type: type.name, properties };
  },
  execute: ({ driver }, { type, properties }) => driver.create(type, properties),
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
    stageCopy(step, source, { ...source.properties, [type.key]: key });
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
      dropLinksTo(step, source, 'staged');
      return abandoned;
    });
  },
  execute: ({ driver, input }) => driver.abandon(input),
});

function stageCopy(step: CaseStepBuilder, source: Snapshot, properties: Properties): void {
  const { entities } = step;
  step.requireTransaction();
  const links = entities.linksOf(source, (member) => {
    step.requireNotStranded(member);
    return member.state !== 'abandoned' && member;
  });
  step.takesKey(source.type, String(properties[step.type(source.type).key]));
  step.onSuccess(() => entities.add(source.type, 'staged', { properties, links }, source));
}

/** Removes `target` from the links of every entity in `state`. */
export function dropLinksTo({ entities, moved }: CaseStepBuilder, target: Snapshot, state: 'staged' | 'saved'): void {
  for (const referrer of entities.referrers(target, state)) {
    const links = entities.linksOf(referrer, (member) => member.entity !== target.entity && member);
    moved.push(entities.move(referrer, state, { properties: referrer.properties, links }));
  }
}
