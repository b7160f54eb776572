import type { Ability } from '../drivers/lacks.js';
import { AuthoringError } from '../errors.js';
import { type EntityType, type Relationship, typeIn } from '../model.js';
import type { FixtureEntities } from './entities.js';
import { type Content, labelOf, type Snapshot, type State, type TestReference } from './token.js';

/** It moves heads, and gives the step's token if it has one. */
type Outcome = (() => TestReference) | (() => void);

const or = (words: readonly string[]): string => words.join(', ').replace(/, (?=[^,]*$)/, ' or ');

/**
 * One step while its adder runs. The adder states rules and an outcome, and changes nothing itself. So a step that
 * is refused, or that must fail, leaves every head where it was.
 */
export class StepBuilder {
  entity: { type: string; key: string } | undefined;
  readonly needed: string[] = [];
  readonly moved: TestReference[] = [];
  #head: Snapshot | undefined;
  #fault: { error: string; why: string } | undefined;
  #possible: string | undefined;
  #outcome: Outcome | undefined;

  constructor(readonly entities: FixtureEntities) {}

  type(name: string): EntityType {
    return typeIn(this.entities.model, name);
  }

  /** The head of the entity that the step is on. A state that is not listed makes it fail, as `errors` says. */
  source(token: unknown, states: readonly State[], errors: Partial<Record<State, string>> = {}): Snapshot {
    const head = this.entities.headOf(token);
    this.on(head);
    if (!states.includes(head.state)) {
      this.fails(errors[head.state] ?? 'invalid_reference', `it is ${head.state}, and must be ${or(states)}`);
    }
    return head;
  }

  on(head: Snapshot): void {
    this.#head = head;
    this.entity = head;
  }

  /** The heads of some members of a relationship. */
  members(tokens: unknown, name: string, type: string): Snapshot[] {
    if (!Array.isArray(tokens)) throw new AuthoringError('The targets must be a list of tokens. Write [target].');
    return Array.from(tokens, (token) => {
      const head = this.entities.headOf(token);
      if (head.type !== type) throw new AuthoringError(`"${name}" holds a ${type}, not ${labelOf(head)}.`);
      return head;
    });
  }

  /** The heads of the entities to link to. */
  targets(tokens: unknown, { name, to }: Relationship): Snapshot[] {
    const heads = this.members(tokens, name, to);
    for (const head of heads) {
      if (head.state === 'staged' || head.state === 'saved' || head.state === 'saved_lookup') this.notStranded(head);
      else this.fails('invalid_reference', `the target ${labelOf(head)} is ${head.state}, and must be staged or saved`);
    }
    return heads;
  }

  notStranded(target: Snapshot): void {
    if (!this.entities.isStranded(target)) return;
    this.fails('cross_transaction', `the target ${labelOf(target)} was left staged in an earlier transaction`);
  }

  inTransaction(): void {
    if (!this.entities.isOpen)
      this.fails('transaction_closed', 'a commit closed the transaction, and no begin() followed');
  }

  /** The step takes a key, for this lineage or for a new one. */
  takes(type: string, key: string, lineage?: number): void {
    const holder = this.entities.holdersOf(type, key).find((head) => this.entities.lineageOf(head) !== lineage);
    if (holder && !this.#fault) this.needs('unique keys', type);
    if (holder) this.fails('duplicate', `a ${holder.state} ${labelOf(holder)} holds that key`);
    else this.mayFail('duplicate');
  }

  /** The first rule that is broken gives the error. */
  fails(error: string, why: string): void {
    this.#fault ??= { error, why };
  }

  get isFailing(): boolean {
    return this.#fault !== undefined;
  }

  /** The model cannot rule this error out, since it depends on data from outside the case. */
  mayFail(error: string): void {
    this.#possible = error;
  }

  needs(ability: Ability, type?: string): void {
    this.needed.push(type === undefined ? ability : `${ability} of ${type}`);
  }

  /** What the step does to the heads, if it is to succeed. Left out, it only reads its source. */
  results(outcome: Outcome): void {
    if (this.#outcome) throw new AuthoringError('A step has one result. Make a second step for the other.');
    this.#outcome = outcome;
  }

  /** The source's head moves to this content. */
  changes(head: Snapshot, content: Content): void {
    const key = String(content.properties[this.type(head.type).key]);
    if (key !== head.key && head.state !== 'transient' && !this.entities.isStranded(head)) {
      const lineage = this.entities.lineageOf(head);
      if (lineage !== head.entity) this.needs('renames', head.type);
      this.takes(head.type, key, lineage);
    }
    this.results(() => this.entities.move(head, head.state, content));
  }

  /** Holds the prediction against what the author expects, and only then moves heads. */
  settle(stated: string | undefined): TestReference | undefined {
    const { error, why } = this.#fault ?? {};
    if (error !== undefined && stated !== error) {
      const instead = stated === undefined ? '' : `, not ${stated}`;
      const remedy = `Mend the steps before it, or expect that with { error: "${error}" }.`;
      throw new AuthoringError(`This fails with ${error}${instead}: ${why}. ${remedy}`, { error });
    }
    if (error === undefined && stated !== undefined && stated !== this.#possible) {
      throw new AuthoringError(
        `This expects ${stated}, but the model predicts that it succeeds. Remove { error }.`,
        {},
      );
    }
    if (stated === undefined && this.#outcome) return this.#outcome() ?? undefined;
    return this.#head && this.entities.select(this.#head);
  }
}
