import type { Ref } from '../drivers/driver.js';
import { labelOf, type Snapshot, type TestReference } from '../predict/token.js';

/** Maps each snapshot to the driver's reference. A run uses this, never the state that built the case. */
export class RefRegistry {
  readonly #refs = new Map<Snapshot, Ref>();
  readonly #latest = new Map<number, Snapshot>();
  readonly #saved = new Map<number, Snapshot>();
  /** Maps each committed version to its lineage. */
  readonly #merged = new Map<number, number>();

  /** For a committed version, `formerly` is the number that it had while staged. */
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
    if (ref === undefined) throw new Error('No earlier step returned a reference for the entity that this step uses.');
    return ref;
  }

  resolveAll(tokens: readonly TestReference[]): Ref[] {
    return tokens.map(({ expected }) => this.resolve(expected));
  }

  latest(entity: number): Snapshot | undefined {
    return this.#latest.get(this.#merged.get(entity) ?? entity);
  }

  saved(): Iterable<Snapshot> {
    return this.#saved.values();
  }

  snapshotOf(ref: Ref): Snapshot | undefined {
    return [...this.#latest.values()].find((snapshot) => this.#refs.get(snapshot) === ref);
  }

  describe(ref: Ref): string {
    const snapshot = this.snapshotOf(ref);
    if (!snapshot) return `${ref} (not from this case)`;
    return `${labelOf(snapshot)}${snapshot.state.startsWith('saved') ? '' : ` (${snapshot.state})`}`;
  }
}
