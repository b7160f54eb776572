import { COMMIT_STATUSES, type CommitStatus } from '../drivers/driver.js';
import { AuthoringError } from '../errors.js';
import type { EntityType } from '../model.js';
import type { CaseStepBuilder } from '../predict/step-builder.js';
import type { EntityContent, Snapshot } from '../predict/token.js';
import { checkOneOf, isEqual } from '../values.js';
import { executeCommit, type PredictedCommit, type StagedPrediction } from './commit-check.js';
import { predictStatus, type RefusedLink, refusedLinks } from './commit-status.js';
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
  add(step, options: { status?: CommitStatus; refused?: unknown } = {}): PredictedCommit {
    const { status = 'complete' } = options;
    checkOneOf(status, COMMIT_STATUSES, 'The status cannot be');
    step.requireTransaction();
    const heads = step.entities.staged();
    const refused = refusedLinks(step, heads, options.refused);
    const [predicted, why] = predictStatus(step, heads, refused);
    if (predicted !== status && step.entities.isOpen) {
      const more = status === 'incomplete' ? ' If the store is to refuse a link, name that under "refused".' : '';
      const remedy = `Fix the earlier steps, or expect it with { status: "${predicted}" }.${more}`;
      throw new AuthoringError(`This is ${predicted}, not ${status}: ${why}. ${remedy}`, { status: predicted });
    }
    const changes = changesOf(step, heads, refused);
    const staged = heads.map((head): StagedPrediction => {
      const lineage = step.entities.lineageHead(head);
      const before = lineage === head ? undefined : lineage;
      const after = changes.get(lineage.entity);
      const isVersioned =
        before !== undefined && after !== undefined && differs(step.type(head.type), before, after, true);
      if (before && after && removes(step.type(head.type), before, after)) step.needs('unsets', head.type);
      return Object.freeze({ token: step.entities.tokenFor(head), before, isVersioned });
    });
    if (status !== 'rejected') step.onSuccess(() => save(step, heads, changes));
    return { status, why, staged: Object.freeze(staged) };
  },
  execute: executeCommit,
});

/** The new content of each lineage. Of several versions, the last that has a change is saved. */
function changesOf(step: CaseStepBuilder, heads: Snapshot[], refused: RefusedLink[]): Map<number, EntityContent> {
  const { entities } = step;
  const changes = new Map<number, EntityContent>();
  for (const head of heads) {
    const lineage = entities.lineageHead(head);
    const links = { ...entities.linksOf(head, (member) => member.state !== 'deleted' && entities.lineageHead(member)) };
    for (const { from, name, to } of refused)
      if (from === head) links[name] = links[name]?.filter((member) => member !== entities.lineageOf(to)) ?? [];
    const content = { properties: { ...step.type(head.type).defaults, ...head.properties }, links };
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

/** Whether a change takes a property away, or empties a single relationship. */
function removes({ relationships }: EntityType, before: EntityContent, after: EntityContent): boolean {
  const isEmptied = (name: string): boolean => before.links[name]?.length === 1 && after.links[name]?.length === 0;
  return (
    Object.keys(before.properties).some((name) => !Object.hasOwn(after.properties, name)) ||
    [...relationships.values()].some(({ name, single }) => single && isEmptied(name))
  );
}

function save({ entities, moved }: CaseStepBuilder, heads: Snapshot[], changes: Map<number, EntityContent>): void {
  for (const [lineage, content] of changes) moved.push(entities.move(entities.head(lineage), 'saved', content));
  for (const head of heads) if (entities.lineageOf(head) !== head.entity) moved.push(entities.merge(head));
  entities.isOpen = false;
}
