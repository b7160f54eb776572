import { checkEvent, publishToBroker } from '../drivers/broker.js';
import type { BrokerEvent } from '../drivers/driver.js';
import { AuthoringError, ifFound } from '../errors.js';
import { Difference, differenceIn } from '../execute/execution.js';
import { checkKey, checkProperties } from '../model.js';
import { positive } from '../values.js';
import { savedUnder } from './saved.js';
import { stepKind } from './step-kind.js';

export const publish = stepKind({
  name: 'publish',
  add(step, event: BrokerEvent) {
    step.needs('events');
    return checkEvent(event);
  },
  execute: ({ driver }, event) => (driver.publish ? driver.publish(event) : publishToBroker(event)),
});

export const eventually = stepKind({
  name: 'eventually',
  add(step, typeName: string, givenKey: unknown, properties: unknown = {}, options?: { withinMs?: number }) {
    const type = step.type(typeName);
    const key = checkKey(type, givenKey);
    const stated = checkProperties(type, properties);
    if ((stated[type.key] ?? key) !== key)
      throw new AuthoringError('The properties have another key. Leave it out of them.');
    const known = savedUnder(step, type.name, key);
    const content = { properties: { ...known?.properties, [type.key]: key, ...stated }, links: known?.links ?? {} };
    if (known) step.changes(known, content);
    else step.results(() => step.entities.introduce(type.name, 'saved_lookup', content));
    return { type: type.name, key, stated, withinMs: positive(options?.withinMs, 5000, 'withinMs') };
  },
  async execute({ driver, watchdog }, { type, key, stated, withinMs }) {
    const deadline = performance.now() + withinMs;
    for (let pause = 10; ; pause = Math.min(pause * 2, 250)) {
      const ref = await ifFound(driver.lookup(type, key));
      const entity = ref === undefined ? undefined : await ifFound(driver.read(ref));
      const difference = entity && differenceIn(Object.keys(stated), stated, entity.properties);
      if (entity && !difference) return ref;
      const left = deadline - performance.now();
      if (left <= 0 && difference)
        throw new Difference(`Its properties still differ after ${withinMs} ms.`, difference);
      if (left <= 0) throw new Difference(`It did not appear within ${withinMs} ms.`);
      await watchdog.rest(Math.min(pause, left));
    }
  },
});
