import { callerSite } from '../call-site.js';
import { atCallSite } from '../errors.js';
import { checkKey, checkModel, checkProperties, type Model, typeIn } from '../model.js';
import type { PropertiesOf, TypeName } from '../model-types.js';
import { checkFunctions, checkKeys, type Properties } from '../values.js';
import type { BrokerEvent } from './driver.js';
import { memoryStore } from './memory-store.js';
import { type StoreDriver, storeDriver } from './store-driver.js';

/** Saves an entity from outside any case, or changes the properties of the one with that key. */
type Save<D> = <T extends TypeName<D>>(type: T, properties: NoInfer<PropertiesOf<D, T>>) => Promise<void>;

/** The options of `memoryDriver`. */
export interface MemoryOptions<D> {
  /** Simulates a service's subscription. Without it, events go to the broker at `AMQP_URL`. */
  onEvent?(event: Required<BrokerEvent>, save: Save<D>): unknown;
}

/** A driver on an in-memory store, which `save` can seed. */
export interface MemoryDriver<D> extends StoreDriver {
  save: Save<D>;
}

/** Creates a driver on a new in-memory store, to try a case without a service. */
export function memoryDriver<D>(model: Model<D>, options: MemoryOptions<D> = {}): MemoryDriver<D> {
  const { onEvent } = atCallSite(callerSite(), () => {
    checkModel(model);
    checkKeys(options, ['onEvent'], 'The options');
    checkFunctions({ onEvent: options.onEvent });
    return options;
  });
  const store = memoryStore(model);

  async function save(name: string, given: unknown): Promise<void> {
    const [key, properties] = atCallSite(callerSite(), (): [string, Properties] => {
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
