import { COMMIT_STATUSES, type CommitStatus } from '../drivers/driver.js';
import { AuthoringError } from '../errors.js';
import type { EntityType } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import { type EntityContent, labelOf, type Snapshot } from '../predict/token.js';
import { checkOneOf, isEqual } from '../values.js';
import { executeCommit, type PredictedCommit, type StagedPrediction } from './commit-check.js';
import { stepKind } from './step-kind.js';

/** Opens a transaction, stranding whatever an open one had staged. */
export const begin = stepKind({
  name: 'begin',
  add: (step) => step.onSuccess(() => step.entities.begin()),
  execute: ({ driver }) => driver.begin(),
});

/** Saves what this transaction staged. The expected status must be the predicted one. */
export const commit = stepKind({
  name: 'commit',
  add(step, { status = 'complete' }: { status?: CommitStatus } = {}): PredictedCommit {
    checkOneOf(status, COMMIT_STATUSES, 'The status cannot be');
    step.requireTransaction();
    const heads = step.entities.staged();
    const [predicted, why] = predict(step, heads);
    if (predicted !== status && step.entities.isOpen) {
      const remedy = `Fix the earlier steps, or expect it with { status: "${predicted}" }.`;
      const more =
        status === 'rejected'
          ? ' For a rule on values, see "A value that is refused" in docs/reference/case-drivers.md.'
          : '';
      throw new AuthoringError(`This is ${predicted}, not ${status}: ${why}. ${remedy}${more}`, { status: predicted });
    }
    const changes = changesOf(step, heads);
    const staged = heads.map((head): StagedPrediction => {
      const lineage = step.entities.lineageHead(head);
      const before = lineage === head ? undefined : lineage;
      const after = changes.get(lineage.entity);
      const isVersioned =
        before !== undefined && after !== undefined && differs(step.type(head.type), before, after, true);
      return Object.freeze({ token: step.entities.tokenFor(head), before, isVersioned });
    });
    if (status !== 'rejected') step.onSuccess(() => save(step, heads, changes));
    return { status, why, staged: Object.freeze(staged) };
  },
  execute: executeCommit,
});

function predict(step: CaseStepBuilder, heads: Snapshot[]): [CommitStatus, string] {
  let reason: string | undefined;
  for (const head of heads) {
    for (const [name, { required }] of step.type(head.type).properties ?? []) {
      if (!required || Object.hasOwn(head.properties, name)) continue;
      step.needs('validation', head.type);
      reason ??= `${labelOf(head)} lacks the required "${name}"`;
    }
  }
  if (reason) return ['rejected', reason];
  for (const head of heads) {
    const members = Object.keys(head.links).flatMap((name) => step.entities.members(head, name));
    const deleted = members.find(({ state }) => state === 'deleted');
    if (deleted) return ['incomplete', `${labelOf(head)} links to the deleted ${labelOf(deleted)}`];
  }
  return ['complete', 'no required property is missing, and no link leads to a deleted entity'];
}

/** The new content of each lineage. Of several versions, the last that has a change is saved. */
function changesOf(step: CaseStepBuilder, heads: Snapshot[]): Map<number, EntityContent> {
  const { entities } = step;
  const changes = new Map<number, EntityContent>();
  for (const head of heads) {
    const lineage = entities.lineageHead(head);
    const links = entities.linksOf(head, (member) => member.state !== 'deleted' && entities.lineageHead(member));
    const content = { properties: head.properties, links };
    if (lineage === head || differs(step.type(head.type), lineage, content, false))
      changes.set(lineage.entity, content);
  }
  return changes;
}

function differs(type: EntityType, a: EntityContent, b: EntityContent, isDefinitionOnly: boolean): boolean {
  if (!isEqual(a.properties, b.properties)) return true;
  return [...type.relationships.values()].some(({ name, definitional, ordered }) => {
    const members = ({ links }: EntityContent) => (ordered ? links[name] : links[name]?.toSorted((x, y) => x - y));
    return (definitional || !isDefinitionOnly) && !isEqual(members(a), members(b));
  });
}

function save({ entities, moved }: CaseStepBuilder, heads: Snapshot[], changes: Map<number, EntityContent>): void {
  for (const [lineage, content] of changes) moved.push(entities.move(entities.head(lineage), 'saved', content));
  for (const head of heads) if (entities.lineageOf(head) !== head.entity) moved.push(entities.merge(head));
  entities.isOpen = false;
}
