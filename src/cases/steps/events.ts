import { checkEvent, publishToBroker } from '../drivers/broker.js';
import type { BrokerEvent } from '../drivers/driver.js';
import { AuthoringError, ifFound } from '../errors.js';
import { diffProperties, PredictionMismatch } from '../execute/execution.js';
import { checkKey, checkProperties } from '../model.js';
import { positiveInt } from '../values.js';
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
    return { type: type.name, key, stated, withinMs: positiveInt(options?.withinMs, 5000, 'withinMs') };
  },
  async execute({ driver, watchdog }, { type, key, stated, withinMs }) {
    const deadline = performance.now() + withinMs;
    for (let pause = 10; ; pause = Math.min(pause * 2, 250)) {
      const ref = await ifFound(driver.lookup(type, key));
      const entity = ref === undefined ? undefined : await ifFound(driver.read(ref));
      const difference = entity && diffProperties(Object.keys(stated), stated, entity.properties);
      if (entity && !difference) return ref;
      const remaining = deadline - performance.now();
      if (remaining <= 0 && difference)
        throw new PredictionMismatch(`Its properties still differ after ${withinMs} ms.`, difference);
      if (remaining <= 0) throw new PredictionMismatch(`It did not appear within ${withinMs} ms.`);
      await watchdog.sleep(Math.min(pause, remaining));
    }
  },
});
