import type { DriverAbility } from '../drivers/lacks.js';
import { AuthoringError } from '../errors.js';
import { checkKey, checkProperties, type EntityType, type Relationship, typeIn, whyRuledOut } from '../model.js';
import { frozenJson, isRecord, type Properties } from '../values.js';
import type { PredictedEntities } from './entities.js';
import { type EntityContent, labelOf, type Snapshot, type State, type TestReference } from './token.js';

/** Applies a step to the predicted entities, and returns a reference to the entity that it made or changed, if any. */
type StepEffect = (() => TestReference) | (() => void);

const joinWithOr = (words: readonly string[]): string => words.join(', ').replace(/, (?=[^,]*$)/, ' or ');

/** Collects a step's rules and effect. Only `finish` applies it, so an invalid or failing step changes no entity. */
export class CaseStepBuilder {
  entity: { type: string; key: string } | undefined;
  readonly needed: string[] = [];
  readonly moved: TestReference[] = [];
  #head: Snapshot | undefined;
  failure: { error: string; why: string } | undefined;
  /** An error that the author may expect though the model cannot predict it, since it depends on outside data. */
  possibleError: string | undefined;
  #effect: StepEffect | undefined;

  constructor(readonly entities: PredictedEntities) {}

  type(name: string): EntityType {
    return typeIn(this.entities.model, name);
  }

  /** Sets the entity that the step acts on. An unlisted state makes the step fail, with its entry in `errors`. */
  source(token: unknown, states: readonly State[], errors: Partial<Record<State, string>> = {}): Snapshot {
    const head = this.entities.headOf(token);
    this.actsOn(head);
    if (!states.includes(head.state)) {
      this.fails(errors[head.state] ?? 'invalid_reference', `it is ${head.state}, and must be ${joinWithOr(states)}`);
    }
    return head;
  }

  actsOn(head: Snapshot): void {
    this.#head = head;
    this.entity = head;
  }

  /** Validates a step's properties. Those that the model rules out are kept as they are, if the author expects a refusal. */
  properties(type: EntityType, given: unknown, isNew: boolean, stated?: string): Properties {
    const unchecked = stated === 'rejected' && isRecord(given) && (frozenJson(given, 'A property') as Properties);
    const why = unchecked && whyRuledOut(type, unchecked, isNew);
    if (why) {
      this.needs('validation', type.name);
      this.fails('rejected', why);
      return unchecked;
    }
    const properties = checkProperties(type, given);
    if (isNew) checkKey(type, properties[type.key]);
    return properties;
  }

  /** Resolves tokens to heads, and checks that each has one of the relationship's target types. */
  members(tokens: unknown, name: string, types: readonly string[]): Snapshot[] {
    if (!Array.isArray(tokens)) throw new AuthoringError('The targets must be a list of tokens. Write [target].');
    return Array.from(tokens, (token) => {
      const head = this.entities.headOf(token);
      if (!types.includes(head.type))
        throw new AuthoringError(`"${name}" takes a ${joinWithOr(types)}, not ${labelOf(head)}.`);
      return head;
    });
  }

  /** Like `members`, and also requires that each entity can be linked to from one in the state `from`. */
  targets(tokens: unknown, { name, targets }: Relationship, from: State): Snapshot[] {
    const heads = this.members(tokens, name, targets);
    for (const head of heads) {
      if (['staged', 'saved', 'saved_lookup'].includes(head.state)) this.requireNotStranded(head);
      else if (head.state === 'transient' && from === 'transient') this.needs('transient links');
      else this.fails('invalid_reference', `the target ${labelOf(head)} is ${head.state}, and must be staged or saved`);
    }
    return heads;
  }

  requireNotStranded(target: Snapshot): void {
    if (!this.entities.isStranded(target)) return;
    this.fails('cross_transaction', `the target ${labelOf(target)} was left staged in an earlier transaction`);
  }

  requireTransaction(): void {
    if (!this.entities.isOpen)
      this.fails('transaction_closed', 'a commit closed the transaction, and no begin() followed');
  }

  /** The step gives a key to this lineage, or to a new one. It fails if another lineage has the key. */
  takesKey(type: string, key: string, lineage?: number): void {
    const holder = this.entities.holdersOf(type, key).find((head) => this.entities.lineageOf(head) !== lineage);
    if (holder && !this.failure) this.needs('unique keys', type);
    if (holder) this.fails('duplicate', `a ${holder.state} ${labelOf(holder)} has that key`);
    else this.possibleError = 'duplicate';
  }

  /** Predicts that the step fails. The first call decides the error. */
  fails(error: string, why: string): void {
    this.failure ??= { error, why };
  }

  needs(ability: DriverAbility, type?: string): void {
    this.needed.push(type === undefined ? ability : `${ability} of ${type}`);
  }

  /** Sets what the step does if it succeeds. A step with no effect only reads its source. */
  onSuccess(effect: StepEffect): void {
    if (this.#effect) throw new AuthoringError('A step has one result. Make a second step for the other.');
    this.#effect = effect;
  }

  /** Sets the effect to replacing the entity's content. */
  changes(head: Snapshot, content: EntityContent): void {
    const key = String(content.properties[this.type(head.type).key]);
    if (key !== head.key && head.state !== 'transient' && !this.entities.isStranded(head)) {
      const lineage = this.entities.lineageOf(head);
      if (lineage !== head.entity) this.needs('renames', head.type);
      this.takesKey(head.type, key, lineage);
    }
    this.onSuccess(() => this.entities.move(head, head.state, content));
  }

  /** Compares the prediction with the error that the author expects, and then applies the effect. */
  finish(stated: string | undefined): TestReference | undefined {
    const { error, why } = this.failure ?? {};
    if (error !== undefined && stated !== error) {
      const instead = stated === undefined ? '' : `, not ${stated}`;
      const remedy = `Fix the earlier steps, or expect it with { error: "${error}" }.`;
      throw new AuthoringError(`This fails with ${error}${instead}: ${why}. ${remedy}`, { error });
    }
    if (error === undefined && stated !== undefined && stated !== this.possibleError) {
      throw new AuthoringError(`This expects ${stated}, but the model predicts success. Remove { error }.`, {});
    }
    if (stated === undefined && this.#effect) return this.#effect() ?? undefined;
    return this.#head && this.entities.tokenFor(this.#head);
  }
}
