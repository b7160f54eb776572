import type { Ref } from '../drivers/driver.js';
import { labelOf, type Snapshot } from '../predict/token.js';

/** What the driver returned for each snapshot. Execution asks this, and never the fixture entities. */
export class Registry {
  readonly #refs = new Map<Snapshot, Ref>();
  readonly #latest = new Map<number, Snapshot>();
  readonly #saved = new Map<number, Snapshot>();
  /** Committed versions, and the lineages that they now mean. */
  readonly #merged = new Map<number, number>();

  /** `formerly` is the entity that became this one. */
  record(snapshot: Snapshot, ref: Ref, formerly = snapshot.entity): void {
    this.#refs.set(snapshot, ref);
    this.#latest.set(snapshot.entity, snapshot);
    if (formerly !== snapshot.entity) this.#merged.set(formerly, snapshot.entity);
    if (snapshot.state === 'saved') this.#saved.set(snapshot.entity, snapshot);
    else this.#saved.delete(snapshot.entity);
  }

  has(snapshot: Snapshot): boolean {
    return this.#refs.has(snapshot);
  }

  resolve(snapshot: Snapshot | undefined): Ref {
    const ref = snapshot && this.#refs.get(snapshot);
    if (ref === undefined) throw new Error('No earlier step gave a result for the entity that this one uses.');
    return ref;
  }

  latest(entity: number): Snapshot | undefined {
    return this.#latest.get(this.#merged.get(entity) ?? entity);
  }

  saved(): Iterable<Snapshot> {
    return this.#saved.values();
  }

  whose(ref: Ref): Snapshot | undefined {
    return [...this.#latest.values()].find((snapshot) => this.#refs.get(snapshot) === ref);
  }

  describe(ref: Ref): string {
    const snapshot = this.whose(ref);
    if (!snapshot) return `${ref} (not of this case)`;
    return `${labelOf(snapshot)}${snapshot.state.startsWith('saved') ? '' : ` (${snapshot.state})`}`;
  }
}
