// Which children a phase starts, and how many of them may work at once.
import { callsOf, FEEDBACK_CHILD, writesProject } from '../../workflow/children.js';
import { itemConditions } from '../../workflow/condition.js';
import { PLACEHOLDER, resolveInputs } from '../../workflow/inputs.js';
import { type ChildCall, type ForEach, lookUp, NO_AGENT, type Phase, phaseOf } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import type { EventFields, PlannedChild } from '../entries.js';
import type { ListItem } from '../facts.js';
import { currentChildren, phaseState, type RunState } from '../state.js';
import { type EvalContext, evaluate } from './conditions.js';

type Unnamed = Omit<PlannedChild, 'id'>;

const FEEDBACK_TASK = 'The work on the items was sent back. Deal with the feedback, and keep the rest as it is.';

/** The children that a phase starts on entry. Undefined if it has none, or if its own agent is to do the work. */
export function planChildren(
  context: EvalContext,
  phase: Phase,
): Omit<EventFields['children.started'], 'phase'> | undefined {
  const { state } = context;
  const { parallel, for_each } = phase;
  const isWanted = ({ when }: ChildCall): boolean => !when || evaluate(when, context).holds !== false;
  if (parallel) {
    const children = parallel.filter(isWanted).map((call) => ({ name: call.name, inputs: inputsFor(state, call) }));
    return { children: withIds(state, children) };
  }
  if (!for_each || !isWanted(for_each)) return undefined;
  const { isList, isDone } = itemConditions(for_each);
  const { holds, reasons } = evaluate(isList, context);
  if (holds !== true) return { children: [], errors: reasons };
  const items = evaluate(isDone, context).holds === true ? [] : context.facts.items(for_each);
  return { children: withIds(state, childrenFor(state, phase.id, for_each, items)) };
}

/** An item that has finished is not done again, unless feedback needs that. A checkbox says so itself, and a person can clear it. */
function childrenFor(state: RunState, phase: string, call: ForEach, items: ListItem[]): Unnamed[] {
  const { finishedItems = [], wasReopened } = phaseState(state, phase);
  const finished = new Map<string, number>();
  for (const text of finishedItems) finished.set(text, (finished.get(text) ?? 0) + 1);
  const all = items.map((item, index) => ({
    name: String((item.box ?? index) + 1),
    item: item.text,
    box: item.box,
    inputs: inputsFor(state, call, item),
  }));
  const children = all.filter(({ item, box }) => {
    const times = box === undefined ? (finished.get(item) ?? 0) : 0;
    finished.set(item, times - 1);
    return times <= 0;
  });
  const hasFeedback = [...state.feedback.values()].flat().some(({ via }) => via !== 'repin');
  const hasWorkToRedo =
    children.length === 0 ? wasReopened || finishedItems.length > 0 : finishedItems.length > 0 && hasFeedback;
  if (!hasWorkToRedo) return children;
  if (needsFields(call)) return all;
  return [
    ...children,
    { name: FEEDBACK_CHILD, item: FEEDBACK_TASK, inputs: inputsFor(state, call, { text: FEEDBACK_TASK }) },
  ];
}

/** Whether a child cannot start without an item, since one of its inputs has a field of that and no default. */
const needsFields = ({ workflow, inputs }: ChildCall): boolean =>
  Object.entries(inputs).some(
    ([name, text]) => text.includes('{item.') && workflow.inputs?.[name]?.default === undefined,
  );

/** Each placeholder is replaced in one pass, so that no value is read as one. */
function inputsFor(
  { inputs }: RunState,
  { workflow, inputs: written }: ChildCall,
  item?: ListItem,
): PlannedChild['inputs'] {
  const replacement = (_: string, source: string, name?: string): string =>
    String(
      (source === 'inputs' ? lookUp(inputs, name) : name === undefined ? item?.text : lookUp(item?.fields, name)) ?? '',
    );
  // The feedback is no item, and has no fields.
  const given = Object.entries(written)
    .filter(([, text]) => item?.fields !== undefined || !text.includes('{item.'))
    .map(([name, text]) => [name, text.replace(PLACEHOLDER, replacement)]);
  return resolveInputs(workflow.inputs, Object.fromEntries(given)).inputs;
}

/** An id that an earlier child had gets the first free suffix. */
function withIds({ id: parent, childIds }: RunState, children: Unnamed[]): PlannedChild[] {
  const used = new Set(childIds);
  const taken = new Set([...childIds, ...children.map(({ name }) => `${parent}.${name}`)]);
  return children.map((child) => {
    const plain = `${parent}.${child.name}`;
    let id = plain;
    for (let count = 2; used.has(plain) && taken.has(id); count++) id = `${plain}-${count}`;
    taken.add(id);
    return { ...child, id };
  });
}

/** How the current phase's children share the work: how many are open at once, and whether each has its own worktree. */
export function scheduleOf({ workflow, state }: Run): { atOnce: number; hasWorktrees: boolean } {
  const phase = phaseOf(workflow, state.phase);
  const children = currentChildren(state) ?? [];
  const wanted = Math.min(phase.for_each?.concurrency ?? children.length, children.length);
  const started = callsOf(phase).filter(
    ({ name }) => name === undefined || children.some((child) => child.name === name),
  );
  if (wanted <= 1 || !started.some((call) => writesProject(call.workflow)))
    return { atOnce: wanted, hasWorktrees: false };
  // With no commit there can be no worktree, so children that write take turns.
  return state.base === undefined ? { atOnce: 1, hasWorktrees: false } : { atOnce: wanted, hasWorktrees: true };
}

/** Whether an agent works in the run's current phase. */
export function hasAgent({ workflow, state }: Run): boolean {
  return phaseOf(workflow, state.phase).role !== NO_AGENT && currentChildren(state) === undefined;
}
