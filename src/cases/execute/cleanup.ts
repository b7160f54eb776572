import type { Driver } from '../drivers/driver.js';
import { lacking } from '../drivers/lacks.js';
import { ifFound, NoAnswer } from '../errors.js';
import type { Snapshot } from '../predict/token.js';

const slotOf = ({ type, key }: Snapshot): string => JSON.stringify([type, key]);

/**
 * What a case may have saved. It goes by keys that were free before the case wrote them, and not by what a commit
 * answered: a faulty store may name another's entity there, or fail half way and name nothing.
 */
export class CleanupTracker {
  readonly #written = new Map<string, Snapshot>();

  constructor(readonly driver: Driver) {}

  async mayWrite(entity: Snapshot): Promise<void> {
    if ((await ifFound(this.driver.lookup(entity.type, entity.key))) === undefined)
      this.#written.set(slotOf(entity), entity);
  }

  /** Its key now belongs to an entity from outside. */
  spare(entity: Snapshot): void {
    this.#written.delete(slotOf(entity));
  }

  /** A store may refuse to delete what is still linked to, so it goes round until nothing more gives way. */
  async clear(): Promise<void> {
    const { driver } = this;
    let left = [...this.#written.values()].filter(({ type }) => !lacking(driver, `deletes of ${type}`)).reverse();
    for (let before = Number.POSITIVE_INFINITY; left.length < before; ) {
      const refused: Snapshot[] = [];
      for (const entity of left) {
        const ref = await ifFound(driver.lookup(entity.type, entity.key));
        if (ref === undefined) continue;
        await driver.delete(ref).catch((error) => {
          if (error instanceof NoAnswer) throw error;
          refused.push(entity);
        });
      }
      [before, left] = [left.length, refused];
    }
  }
}
