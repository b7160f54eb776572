import { callersSite } from '../call-site.js';
import { at } from '../errors.js';
import { checkKey, checkModel, checkProperties, type Model, typeIn } from '../model.js';
import type { PropertiesOf, TypeName } from '../model-types.js';
import { checkFunctions, checkKeys, type Properties } from '../values.js';
import type { BrokerEvent } from './driver.js';
import { memoryStore } from './memory-store.js';
import { type StoreDriver, storeDriver } from './store-driver.js';

/** Saves an entity from outside any case, or changes the properties of the one with that key. */
export type Save<D> = <T extends TypeName<D>>(type: T, properties: NoInfer<PropertiesOf<D, T>>) => Promise<void>;

export interface MemoryOptions<D> {
  /** Stands in for a service's subscription. Without it, events go to the broker at `AMQP_URL`. */
  onEvent?(event: Required<BrokerEvent>, save: Save<D>): unknown;
}

export interface MemoryDriver<D> extends StoreDriver {
  save: Save<D>;
}

export function memoryDriver<D>(model: Model<D>, options: MemoryOptions<D> = {}): MemoryDriver<D> {
  const { onEvent } = at(callersSite(), () => {
    checkModel(model);
    checkKeys(options, ['onEvent'], 'The options');
    checkFunctions({ onEvent: options.onEvent });
    return options;
  });
  const store = memoryStore(model);

  async function save(name: string, given: unknown): Promise<void> {
    const [key, properties] = at(callersSite(), (): [string, Properties] => {
      const type = typeIn(model, name);
      const checked = checkProperties(type, given);
      return [checkKey(type, checked[type.key]), checked];
    });
    const id = await store.find(name, key);
    if (id === undefined) return void (await store.create(name, { properties, links: {} }));
    const before = await store.read(name, id);
    await store.update(name, id, { ...before, properties: { ...before.properties, ...properties } }, before);
  }

  return {
    ...storeDriver(model, store),
    save,
    ...(onEvent && { publish: async (event) => void (await onEvent(event, save)) }),
  };
}
