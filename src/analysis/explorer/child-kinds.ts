// What a parent can tell of its children. Those that it cannot tell apart are of one kind, and a few stand for them all.
import { distinct } from '../../base/distinct.js';
import { groupBy } from '../../base/group-by.js';
import { memoizeWeakly } from '../../base/memoize.js';
import { callOf, callsOf, childFolder, FEEDBACK_CHILD, hasChildren } from '../../workflow/children.js';
import { type Condition, type FileCondition, filesReadBy, inputsTestedIn, leavesIn } from '../../workflow/condition.js';
import { PLACEHOLDER } from '../../workflow/inputs.js';
import { isPrivate } from '../../workflow/privacy.js';
import { amendedBy, artifactsOf, type ChildCall, covers, type Phase, type Workflow } from '../../workflow/workflow.js';
import { atomsOf, isAboutContent } from './symbolic-file.js';

/** A child that is explored. */
export interface ExploredChild {
  phase: string;
  name: string;
  workflow: Workflow;
  /** The parent's conditions on the child's artifacts, with paths from the child's own folder. */
  observers: Condition[];
  /** The children under `parallel` that are left out, and do what this one does. */
  alike: string[];
}

/** The inputs that decide a condition, in a workflow or in its children. No other input can change a run's path. */
export const inputsReadBy = memoizeWeakly(({ phases }: Workflow): string[] => {
  const own = inputsTestedIn(phases);
  const passed = phases.flatMap(callsOf).flatMap((call) => passedInputs(call).flatMap(inputsIn));
  return [...new Set([...own, ...passed])];
});

const passedInputs = ({ workflow, inputs }: ChildCall): string[] =>
  inputsReadBy(workflow).map((name) => inputs[name] ?? '');
const inputsIn = (text: string): string[] =>
  [...text.matchAll(PLACEHOLDER)].flatMap(([, source, name]) => (source === 'inputs' && name) || []);

/** The children to explore for workflows that run in lockstep. The first must have every child that the others have. */
export function exploredChildren(workflows: [Workflow, ...Workflow[]]): ExploredChild[] {
  return workflows[0].phases.filter(hasChildren).flatMap((phase) => {
    const tests = fileTestsOf(workflows).filter(({ file }) => covers(childFolder(phase), file));
    // One file decides a condition on a whole folder, so a child for each such condition can give them any values.
    const enough = Math.max(1, tests.filter(({ file }) => file === childFolder(phase)).length);
    const childOf = (name: string, { workflow }: ChildCall): ExploredChild => {
      const observers = distinct(tests.flatMap((test) => observersOf(test, phase, name, workflow)));
      return { phase: phase.id, name, workflow, observers, alike: [] };
    };
    const { for_each, parallel = [] } = phase;
    if (for_each) {
      const names = Array.from({ length: enough }, (_, index) => String(index + 1));
      return [...names, FEEDBACK_CHILD].map((name) => childOf(name, for_each));
    }
    const kindOf = ({ name }: { name: string }): string =>
      tests.some(({ file }) => covers(childFolder(phase, name), file))
        ? name
        : JSON.stringify(workflows.map((workflow) => describeCall(workflow, phase.id, name)));
    return groupBy(parallel, kindOf).flatMap((kind) =>
      kind.slice(0, enough).map((call, index) => ({
        ...childOf(call.name, call),
        alike: index === enough - 1 ? kind.slice(enough).map(({ name }) => name) : [],
      })),
    );
  });
}

function describeCall({ phases }: Workflow, id: string, name: string): unknown {
  const phase = phases.find((one) => one.id === id);
  const call = phase && callOf(phase, name);
  return call && [call.workflow.source, passedInputs(call), call.when];
}

/** Each test of a file that can matter. What a tick or an append makes of a file depends on each part of a condition. */
function fileTestsOf(workflows: Workflow[]): FileCondition[] {
  const phases = workflows.flatMap((workflow) => workflow.phases);
  const amended = phases.flatMap(amendedBy);
  const exists = (file: string): FileCondition => ({ kind: 'file_exists', file });
  const tests = leavesIn(phases).flatMap((leaf): FileCondition[] => {
    if (!isAboutContent(leaf)) return filesReadBy(leaf).map(exists);
    const isAmended = amended.some((name) => covers(name, leaf.file) || covers(leaf.file, name));
    // A missing field and a missing file are both unknown, but only the field makes a whole folder so.
    return isAmended || leaf.kind === 'field_equals' ? [exists(leaf.file), ...atomsOf(leaf)] : [leaf];
  });
  return distinct([
    ...tests,
    ...amended.flatMap((file) => [exists(file), ...atomsOf({ kind: 'checkboxes_done', file })]),
  ]);
}

function observersOf(test: FileCondition, phase: Phase, name: string, child: Workflow): Condition[] {
  const folder = childFolder(phase, name);
  if (covers(test.file, folder))
    return child.phases.flatMap(artifactsOf).flatMap((file) => (isPrivate(child, file) ? [] : { ...test, file }));
  return covers(folder, test.file) ? [{ ...test, file: test.file.slice(folder.length) }] : [];
}

/** A workflow without the children that others stand for. */
export function withoutAlike(workflow: Workflow, children: ExploredChild[]): Workflow {
  const phases = workflow.phases.map((phase) => {
    const alike = children.flatMap((child) => (child.phase === phase.id ? child.alike : []));
    return alike.length > 0
      ? { ...phase, parallel: phase.parallel?.filter(({ name }) => !alike.includes(name)) }
      : phase;
  });
  return { ...workflow, phases };
}

/** A workflow with one more phase for each observer, so that states stay apart as long as the parent could tell them apart. */
export function withObservers(workflow: Workflow, observers: Condition[]): Workflow {
  const added = observers.map(
    (review_if, index): Phase => ({
      ...{ id: `parent ${index}`, name: '', label: '', role: '', on_changes: '', advance: 'auto', skippable: false },
      ...{ artifacts_out: [], artifacts_optional: [], generated: [], private: [], ticks: [], writes: [], shell: [] },
      prerequisites: [],
      review_if,
    }),
  );
  return { ...workflow, phases: [...workflow.phases, ...added] };
}
