// Predicts how a commit ends.
import type { CommitStatus } from '../drivers/driver.js';
import { AuthoringError } from '../errors.js';
import { relationshipOf } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import { labelOf, type Snapshot } from '../predict/token.js';

/** A link that the author expects the store to refuse. */
export interface RefusedLink {
  readonly from: Snapshot;
  readonly name: string;
  readonly to: Snapshot;
}

/** Validates the option `refused`. Each of its links must be one that this commit adds. */
export function refusedLinks(step: CaseStepBuilder, heads: Snapshot[], given: unknown = []): RefusedLink[] {
  const { entities } = step;
  if (!Array.isArray(given) || !given.every((link) => Array.isArray(link) && link.length === 3))
    throw new AuthoringError('refused must list links. Write [[entity, "name", target]].');
  return given.map(([token, name, target]) => {
    const [from, to] = [entities.headOf(token), entities.headOf(target)];
    relationshipOf(step.type(from.type), name);
    const has = (head: Snapshot): boolean =>
      entities.members(head, name).some((member) => entities.lineageOf(member) === entities.lineageOf(to));
    const lineage = entities.lineageHead(from);
    if (heads.includes(from) && has(from) && (lineage === from || !has(lineage))) return { from, name, to };
    throw new AuthoringError(
      `This commit adds no "${name}" link from ${labelOf(from)} to ${labelOf(to)}. Stage one first.`,
    );
  });
}

/** The status of a commit of these staged entities, and the reason for it. */
export function predictStatus(
  step: CaseStepBuilder,
  heads: Snapshot[],
  [refused]: RefusedLink[],
): [CommitStatus, string] {
  const missing = [...missingProperties(step, heads), ...missingLinks(step, heads)];
  for (const [{ type }] of missing) step.needs('validation', type);
  for (const [head, what] of missing) return ['rejected', `${labelOf(head)} lacks ${what}`];
  if (refused)
    return ['incomplete', `the link from ${labelOf(refused.from)} to ${labelOf(refused.to)} is to be refused`];
  for (const head of heads) {
    const members = Object.keys(head.links).flatMap((name) => step.entities.members(head, name));
    const deleted = members.find(({ state }) => state === 'deleted');
    if (deleted) return ['incomplete', `${labelOf(head)} links to the deleted ${labelOf(deleted)}`];
  }
  return ['complete', 'nothing that is required is missing, and no link leads to a deleted entity'];
}

function* missingProperties(step: CaseStepBuilder, heads: Snapshot[]): Generator<[Snapshot, string]> {
  for (const head of heads)
    for (const [name, { required }] of step.type(head.type).properties ?? [])
      if (required && !Object.hasOwn(head.properties, name)) yield [head, `the required "${name}"`];
}

/** A required link needs a target that can be saved first, which rules out a cycle of such links among new entities. */
function missingLinks(step: CaseStepBuilder, heads: Snapshot[]): [Snapshot, string][] {
  const { entities } = step;
  const waiting = new Set(heads);
  const missingOf = (head: Snapshot): string | undefined =>
    [...step.type(head.type).relationships.values()].find(
      ({ name, required }) =>
        required &&
        !entities.members(head, name).some((one) => one.state !== 'deleted' && !waiting.has(entities.lineageHead(one))),
    )?.name;
  for (let before = Number.POSITIVE_INFINITY; waiting.size < before; ) {
    before = waiting.size;
    for (const head of waiting) if (missingOf(head) === undefined) waiting.delete(head);
  }
  return [...waiting].map((head) => [
    head,
    `a target for the required "${missingOf(head)}" that can be saved before it`,
  ]);
}
