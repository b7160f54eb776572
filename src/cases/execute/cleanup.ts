import type { Driver } from '../drivers/driver.js';
import { findLack } from '../drivers/lacks.js';
import { ifFound, UnavailableError } from '../errors.js';

type KeyedEntity = { type: string; key: string };

const indexKey = ({ type, key }: KeyedEntity): string => JSON.stringify([type, key]);

/**
 * Deletes what a case may have saved. It tracks keys that were free before the case wrote them, rather than commit
 * results: a faulty store may return another entity's id, or fail half way and return nothing.
 */
export class CleanupTracker {
  readonly #written = new Map<string, KeyedEntity>();

  constructor(readonly driver: Driver) {}

  /** Call this before an entity may be saved. */
  async track(entity: KeyedEntity): Promise<void> {
    if ((await ifFound(this.driver.lookup(entity.type, entity.key))) === undefined)
      this.#written.set(indexKey(entity), entity);
  }

  /** Stops tracking a key that now belongs to an entity from outside the case. */
  untrack(entity: KeyedEntity): void {
    this.#written.delete(indexKey(entity));
  }

  /** A store may refuse to delete an entity that is linked to, so this repeats until a pass deletes nothing. */
  async clear(): Promise<void> {
    const { driver } = this;
    let remaining = [...this.#written.values()].filter(({ type }) => !findLack(driver, `deletes of ${type}`)).reverse();
    for (let before = Number.POSITIVE_INFINITY; remaining.length < before; ) {
      const refused: KeyedEntity[] = [];
      for (const entity of remaining) {
        const ref = await ifFound(driver.lookup(entity.type, entity.key));
        if (ref === undefined) continue;
        await driver.delete(ref).catch((error) => {
          if (error instanceof UnavailableError) throw error;
          refused.push(entity);
        });
      }
      [before, remaining] = [remaining.length, refused];
    }
  }
}
