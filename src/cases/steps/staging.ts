import { checkKey, checkProperties } from '../model.js';
import type { StepBuilder } from '../predict/step-builder.js';
import type { Snapshot } from '../predict/token.js';
import type { Properties } from '../values.js';
import { stepKind } from './step-kind.js';

export const create = stepKind({
  name: 'create',
  add(step, typeName: string, given: unknown) {
    const type = step.type(typeName);
    const properties = checkProperties(type, given);
    step.entity = { type: type.name, key: checkKey(type, properties[type.key]) };
    step.results(() => step.entities.introduce(type.name, 'transient', { properties, links: {} }));
    return { type: type.name, properties };
  },
  execute: ({ driver }, { type, properties }) => driver.create(type, properties),
});

export const stage = stepKind({
  name: 'stage',
  add(step, token: unknown) {
    const source = step.source(token, ['transient']);
    stageCopy(step, source, source.properties);
  },
  execute: ({ driver, input }) => driver.stage(input),
});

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

export const stageVersion = stepKind({
  name: 'stageVersion',
  add(step, token: unknown) {
    const source = step.source(token, ['saved']);
    step.needs('versions', source.type);
    step.inTransaction();
    const { entities } = step;
    step.results(() => entities.introduce(source.type, 'staged', source, source, source.entity));
  },
  execute: (run) => run.driver.stageVersion(run.ownInput()),
});

export const abandon = stepKind({
  name: 'abandon',
  add(step, token: unknown) {
    const source = step.source(token, ['staged']);
    step.results(() => {
      const abandoned = step.entities.move(source, 'abandoned');
      dropLinksTo(step, source, 'staged');
      return abandoned;
    });
  },
  execute: ({ driver, input }) => driver.abandon(input),
});

function stageCopy(step: StepBuilder, source: Snapshot, properties: Properties): void {
  const { entities } = step;
  step.inTransaction();
  const links = entities.linksOf(source, (member) => {
    step.notStranded(member);
    return member.state !== 'abandoned' && member;
  });
  step.takes(source.type, String(properties[step.type(source.type).key]));
  step.results(() => entities.introduce(source.type, 'staged', { properties, links }, source));
}

/** Moves the head of each entity in a state that links to `target`. */
export function dropLinksTo({ entities, moved }: StepBuilder, target: Snapshot, state: 'staged' | 'saved'): void {
  for (const referrer of entities.referrers(target, state)) {
    const links = entities.linksOf(referrer, (member) => member.entity !== target.entity && member);
    moved.push(entities.move(referrer, state, { properties: referrer.properties, links }));
  }
}
