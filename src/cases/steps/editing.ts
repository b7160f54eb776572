import { AuthoringError } from '../errors.js';
import { checkPropertyName, relationshipOf } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import type { Snapshot } from '../predict/token.js';
import { stepKind } from './step-kind.js';

const READ_ONLY = { saved: 'not_accessible', saved_lookup: 'not_accessible', abandoned: 'not_accessible' };

const writable = (step: CaseStepBuilder, token: unknown): Snapshot =>
  step.source(token, ['transient', 'staged'], READ_ONLY);

/** Sets properties of a transient or staged entity, which may include its key. */
export const set = stepKind({
  name: 'set',
  add(step, token: unknown, given: unknown, options?: { error?: string }) {
    const source = writable(step, token);
    const properties = step.properties(step.type(source.type), given, false, options?.error);
    const content = { properties: { ...source.properties, ...properties }, links: source.links };
    if (step.failure?.error !== 'rejected') step.changes(source, content);
    return { type: source.type, properties, after: content.properties };
  },
  async execute(run, { type, properties, after }) {
    await run.trackIfRefused(type, after);
    return run.driver.set(run.input, properties);
  },
});

/** Removes properties other than the key. */
export const unset = stepKind({
  name: 'unset',
  add(step, token: unknown, names: readonly string[]) {
    const source = writable(step, token);
    const type = step.type(source.type);
    if (!Array.isArray(names)) throw new AuthoringError('The names must be a list. Write ["name"].');
    for (const name of names) checkPropertyName(type, name);
    if (names.includes(type.key))
      throw new AuthoringError(`"${type.key}" is the key, which cannot be unset. Use set().`);
    const properties = Object.fromEntries(Object.entries(source.properties).filter(([name]) => !names.includes(name)));
    step.changes(source, { properties, links: source.links });
    return Object.freeze([...names]);
  },
  execute: ({ driver, input }, names) => driver.unset(input, names),
});

function linking(operation: 'relate' | 'unrelate') {
  return stepKind({
    name: operation,
    add(step, token: unknown, name: string, tokens: unknown) {
      const source = writable(step, token);
      const relationship = relationshipOf(step.type(source.type), name);
      const targets = step.targets(tokens, relationship, source.state);
      if (!step.failure && step.entities.lineageOf(source) !== source.entity) step.needs('relinks', source.type);
      const named = new Set(targets.map(({ entity }) => entity));
      const links = step.entities.linksOf(source);
      const before = links[name] ?? [];
      if (operation === 'relate' && relationship.single && named.size !== 1) {
        throw new AuthoringError(`${source.type}.${name} is single. Give one target, or use unrelate() to empty it.`);
      }
      const after =
        operation === 'unrelate'
          ? before.filter((member) => !named.has(member))
          : [...new Set([...(relationship.single ? [] : before), ...named])];
      step.changes(source, { properties: source.properties, links: { ...links, [name]: after } });
      return { name, targets: Object.freeze(targets.map((head) => step.entities.tokenFor(head))) };
    },
    execute: ({ driver, input, registry }, { name, targets }) =>
      driver[operation](input, name, registry.resolveAll(targets)),
  });
}

/** Adds members to a relationship, or replaces the member of a single one. */
export const relate = linking('relate');
/** Removes members from a relationship. */
export const unrelate = linking('unrelate');
