import { suggest } from '../../base/text/suggest.js';
import { COMMIT_STATUSES, type CommitStatus } from '../drivers/driver.js';
import { AuthoringError } from '../errors.js';
import type { EntityType } from '../model.js';
import type { StepBuilder } from '../predict/step-builder.js';
import { type Content, labelOf, type Snapshot } from '../predict/token.js';
import { same, shown } from '../values.js';
import { type CommitPlan, executeCommit, type Staged } from './commit-check.js';
import { stepKind } from './step-kind.js';

export const begin = stepKind({
  name: 'begin',
  add: (step) => step.results(() => step.entities.begin()),
  execute: ({ driver }) => driver.begin(),
});

export const commit = stepKind({
  name: 'commit',
  add(step, { status = 'complete' }: { status?: CommitStatus } = {}): CommitPlan {
    if (!COMMIT_STATUSES.includes(status)) {
      throw new AuthoringError(`The status cannot be ${shown(status)}. ${suggest(`${status}`, COMMIT_STATUSES)}`);
    }
    step.inTransaction();
    const heads = step.entities.staged();
    const [predicted, why] = predict(step, heads);
    if (predicted !== status && step.entities.isOpen) {
      const remedy = `Mend the steps before it, or expect that with { status: "${predicted}" }.`;
      const more =
        status === 'rejected'
          ? ' For a rule on values, see "A value that is refused" in docs/reference/case-drivers.md.'
          : '';
      throw new AuthoringError(`This is ${predicted}, not ${status}: ${why}. ${remedy}${more}`, { status: predicted });
    }
    const changes = changesOf(step, heads);
    const staged = heads.map((head): Staged => {
      const lineage = lineageHead(step, head);
      const before = lineage === head ? undefined : lineage;
      const after = changes.get(lineage.entity);
      const isVersioned =
        before !== undefined && after !== undefined && differs(step.type(head.type), before, after, true);
      return Object.freeze({ token: step.entities.select(head), before, isVersioned });
    });
    if (status !== 'rejected') step.results(() => save(step, heads, changes));
    return { status, why, staged: Object.freeze(staged) };
  },
  execute: executeCommit,
});

function predict(step: StepBuilder, heads: Snapshot[]): [CommitStatus, string] {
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
    const gone = members.find(({ state }) => state === 'deleted');
    if (gone) return ['incomplete', `${labelOf(head)} links to the deleted ${labelOf(gone)}`];
  }
  return ['complete', 'no required property is missing, and no link leads to a deleted entity'];
}

function lineageHead({ entities }: StepBuilder, head: Snapshot): Snapshot {
  return entities.head(entities.lineageOf(head));
}

/** What each lineage becomes. Of several versions, the last that has a change is saved. */
function changesOf(step: StepBuilder, heads: Snapshot[]): Map<number, Content> {
  const changes = new Map<number, Content>();
  for (const head of heads) {
    const lineage = lineageHead(step, head);
    const links = step.entities.linksOf(head, (member) => member.state !== 'deleted' && lineageHead(step, member));
    const content = { properties: head.properties, links };
    if (lineage === head || differs(step.type(head.type), lineage, content, false))
      changes.set(lineage.entity, content);
  }
  return changes;
}

function differs(type: EntityType, a: Content, b: Content, isDefinitionOnly: boolean): boolean {
  if (!same(a.properties, b.properties)) return true;
  return [...type.relationships.values()].some(({ name, definitional, ordered }) => {
    const members = ({ links }: Content) => (ordered ? links[name] : links[name]?.toSorted((x, y) => x - y));
    return (definitional || !isDefinitionOnly) && !same(members(a), members(b));
  });
}

function save({ entities, moved }: StepBuilder, heads: Snapshot[], changes: Map<number, Content>): void {
  for (const [lineage, content] of changes) moved.push(entities.move(entities.head(lineage), 'saved', content));
  for (const head of heads) if (entities.lineageOf(head) !== head.entity) moved.push(entities.merge(head));
  entities.isOpen = false;
}
