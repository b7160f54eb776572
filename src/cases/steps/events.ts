import { checkEvent, publishToBroker } from '../drivers/broker.js';
import type { BrokerEvent, Driver, Ref } from '../drivers/driver.js';
import { AuthoringError, ifFound } from '../errors.js';
import { diffProperties, type MismatchDetails, PredictionMismatch } from '../execute/execution.js';
import { checkKey, checkProperties } from '../model.js';
import { type Properties, positiveInt, repr } from '../values.js';
import { findSaved } from './saved.js';
import { stepKind } from './step-kind.js';

/** Sends an event through the driver or, if the driver cannot publish, to the broker. */
export const publish = stepKind({
  name: 'publish',
  add(step, event: BrokerEvent) {
    step.needs('events');
    return checkEvent(event);
  },
  execute: ({ driver }, event) => (driver.publish ? driver.publish(event) : publishToBroker(event)),
});

interface Expected {
  type: string;
  key: string;
  stated: Properties;
  withinMs: number;
  /** Whether no earlier step of the case has met the entity. */
  isNew: boolean;
}

/** The entity, if it exists, and how it differs from what is expected. */
async function look(
  driver: Driver,
  { type, key, stated }: Expected,
): Promise<{ ref?: Ref; difference?: MismatchDetails }> {
  const ref = await ifFound(driver.lookup(type, key));
  const entity = ref === undefined ? undefined : await ifFound(driver.read(ref));
  return entity ? { ref, difference: diffProperties(Object.keys(stated), stated, entity.properties) } : {};
}

/** Polls, with backoff, until an entity exists with at least the given properties. */
export const eventually = stepKind({
  name: 'eventually',
  add(step, typeName: string, givenKey: unknown, properties: unknown = {}, options?: { withinMs?: number }) {
    const type = step.type(typeName);
    const key = checkKey(type, givenKey);
    const stated = checkProperties(type, properties);
    if ((stated[type.key] ?? key) !== key)
      throw new AuthoringError('The properties have another key. Leave it out of them.');
    const known = findSaved(step, type.name, key);
    const content = { properties: { ...known?.properties, [type.key]: key, ...stated }, links: known?.links ?? {} };
    if (known) step.changes(known, content);
    else step.onSuccess(() => step.entities.add(type.name, 'saved_lookup', content));
    const withinMs = positiveInt(options?.withinMs, 5000, 'withinMs');
    return { type: type.name, key, stated, withinMs, isNew: !known };
  },
  async prepare({ driver }, _, steps) {
    const published = steps.findIndex(({ kind }) => kind === publish);
    for (const { kind, data, number } of published < 0 ? [] : steps.slice(published)) {
      if (kind.name !== 'eventually' || !(data as Expected).isNew) continue;
      const { type, key } = data as Expected;
      const { ref, difference } = await look(driver, data as Expected);
      if (ref !== undefined && !difference)
        throw new Error(
          `The store already has the ${type} ${repr(key)} that step ${number} waits for, so that would pass without the event. Give the event a unique key.`,
        );
    }
  },
  async execute({ driver, watchdog }, expected) {
    const { withinMs } = expected;
    const deadline = performance.now() + withinMs;
    for (let pause = 10; ; pause = Math.min(pause * 2, 250)) {
      const { ref, difference } = await look(driver, expected);
      if (ref !== undefined && !difference) return ref;
      const remaining = deadline - performance.now();
      if (remaining <= 0 && difference)
        throw new PredictionMismatch(`Its properties still differ after ${withinMs} ms.`, difference);
      if (remaining <= 0) throw new PredictionMismatch(`It did not appear within ${withinMs} ms.`);
      await watchdog.sleep(Math.min(pause, remaining));
    }
  },
});
