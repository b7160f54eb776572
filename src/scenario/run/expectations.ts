import { entryAt, readIfPresent, walk } from '../../base/fs/files.js';
import type { Entry } from '../../engine/entries.js';
import { contains, decode } from '../../input/encoding.js';
import type { ValuePath } from '../../input/zod-issues.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { covers, ownerOf, type Workflow } from '../../workflow/workflow.js';
import { childAt } from '../child-address.js';
import { artifactPath } from '../load/check-expectation.js';
import { formatValue, matches } from '../matching.js';
import type { EventMatcher, StepExpectation } from '../scenario.js';
import { walkOf } from '../trace.js';
import type { ScenarioEnvironment } from './environment.js';

/** One difference from what a scenario expects. `part` is the path to the expectation within its step. */
export interface ExpectationMismatch {
  part: ValuePath;
  expected: string;
  found: string;
}

type ExpectedText = NonNullable<StepExpectation['task_document']>;
type Mismatches = Generator<ExpectationMismatch>;

/** Every way in which the run is not as expected. */
export async function mismatches(
  environment: ScenarioEnvironment,
  entries: Entry[],
  wanted: StepExpectation,
): Promise<ExpectationMismatch[]> {
  const id = await environment.runAt(wanted.in);
  const summary = await environment.runtime.status(id);
  const workflow = environment.workflowOf(id);
  const document = wanted.task_document ? await environment.runtime.taskDocument(id) : '';
  const decisions = wanted.decisions?.map((one) => (typeof one === 'string' ? { type: one } : one));
  const shownDecisions = summary.decisions.map((one, index) =>
    fieldsOf(one, { type: 0, subject: 0, ...decisions?.[index] }),
  );
  return [
    ...same('status', wanted.status, summary.status),
    ...same('phase', wanted.phase, summary.phase),
    ...sameList('phases', wanted.phases, walkOf(entries)),
    ...sameList('labels', wanted.labels, environment.tracker.received),
    ...inOrder(wanted.events ?? [], entries),
    ...absent(wanted.never ?? [], entries),
    ...sameList('decisions', decisions, shownDecisions),
    ...children(workflow, wanted.children ?? {}, summary),
    ...locked(workflow, wanted.locked ?? [], summary, entries),
    ...files(environment, id, wanted.artifacts ?? {}),
    ...textMismatches(['task_document'], 'the task document', wanted.task_document ?? {}, document),
  ];
}

function* same(key: string, expected: string | undefined, found: string | null): Mismatches {
  if (expected !== undefined && expected !== found) yield { part: [key], expected, found: found ?? 'none' };
}

function* sameList(key: string, expected: unknown[] | undefined, found: unknown[]): Mismatches {
  if (!expected || matches(expected, found)) return;
  const differing = expected.findIndex((one, index) => !matches(one, found[index]));
  const index = differing === -1 ? expected.length : differing;
  const at = (items: unknown[]): string =>
    `${index < items.length ? formatValue(items[index]) : 'nothing more'}, in ${formatValue(items)}`;
  yield { part: [key, index], expected: at(expected), found: at(found) };
}

/** The fields of `value` whose keys `named` has. */
export function fieldsOf(value: object, named: object): Record<string, unknown> {
  return Object.fromEntries(Object.keys(named).map((key) => [key, Reflect.get(value, key)]));
}

/** A matcher as a mapping, even if it was written as an event's name. */
export function expandMatcher(matcher: EventMatcher): { event: string } {
  return typeof matcher === 'string' ? { event: matcher } : matcher;
}

const describeMatch = (entry: Entry, matcher: object): string =>
  `entry ${entry.seq}: ${formatValue(fieldsOf(entry, { event: 0, phase: 0, ...matcher }))}`;

function* inOrder(matchers: EventMatcher[], entries: Entry[]): Mismatches {
  const wanted = matchers.map(expandMatcher);
  let [index, after] = [0, 0];
  for (const entry of entries) {
    if (index < wanted.length && matches(wanted[index], entry)) [index, after] = [index + 1, entry.seq];
  }
  const matcher = wanted[index];
  if (!matcher) return;
  const near = entries.filter(({ event }) => event === matcher.event).slice(-8);
  const others = near.map((entry) => `\n${describeMatch(entry, matcher)}`).join('');
  const expected = `${formatValue(matchers[index])}${after > 0 ? `, after entry ${after}` : ''}`;
  yield { part: ['events', index], expected, found: others ? `only${others}` : `no ${matcher.event} at all` };
}

function* absent(matchers: EventMatcher[], entries: Entry[]): Mismatches {
  for (const [index, matcher] of matchers.map(expandMatcher).entries()) {
    const match = entries.find((entry) => matches(matcher, entry));
    if (match)
      yield {
        part: ['never', index],
        expected: `no ${formatValue(matchers[index])}`,
        found: describeMatch(match, matcher),
      };
  }
}

function* children(
  workflow: Workflow,
  wanted: NonNullable<StepExpectation['children']>,
  summary: RunSummary,
): Mismatches {
  for (const [address, expected] of Object.entries(wanted)) {
    let run: (Pick<RunSummary, 'children'> & { status: string }) | undefined = summary;
    for (const { phase, name } of childAt(workflow, address)?.steps ?? [])
      run = run?.children?.find((child) => child.parent_phase === phase && child.name === name);
    const found = run?.status ?? 'absent';
    if (found !== expected) yield { part: ['children', address], expected: `${address} ${expected}`, found };
  }
}

function* locked(workflow: Workflow, names: string[], summary: RunSummary, entries: Entry[]): Mismatches {
  const problem = (name: string): string | undefined => {
    const owner = ownerOf(workflow, name);
    if (!owner) return 'no phase owns it';
    if (summary.phases.find(({ id }) => id === owner.id)?.state !== 'approved') return `${owner.id} is not approved`;
    const under = ({ path }: { path: string }): boolean => covers(name.replace(/\/?$/, '/'), path);
    const broken = summary.broken_locks.find(under);
    if (broken) return `${broken.path} was ${broken.change} after its approval`;
    const approvals = entries.filter((entry) => entry.event === 'phase.approved');
    const held = approvals.findLast(({ phase }) => phase === owner.id)?.locks.some(under);
    return held || owner.artifacts_optional.includes(name) ? undefined : `${owner.id} was approved without it`;
  };
  for (const [index, name] of names.entries()) {
    const found = problem(normalPath(name));
    if (found) yield { part: ['locked', index], expected: `${name} approved and unchanged`, found };
  }
}

function* files(
  environment: ScenarioEnvironment,
  id: string,
  wanted: NonNullable<StepExpectation['artifacts']>,
): Mismatches {
  for (const [name, state] of Object.entries(wanted)) {
    const part = ['artifacts', name];
    const file = environment.locate(artifactPath(environment.workflowOf(id), name, id) ?? '', id);
    const isFile = entryAt(file)?.isFile();
    const found = isFile || !walk(file).next().done ? 'present' : 'absent';
    const expected = typeof state === 'string' ? state : 'present';
    if (found !== expected) yield { part, expected: `${name} ${expected}`, found: `it is ${found}` };
    else if (typeof state === 'object') {
      const paths = isFile
        ? [file]
        : [...walk(file)].map((inner) => `${file}/${inner}`).filter((path) => entryAt(path)?.isFile());
      const text = paths.map((path) => decode(readIfPresent(path) ?? Buffer.of()) ?? '').join('\n');
      yield* textMismatches(part, name, state, text);
    }
  }
}

function* textMismatches(part: ValuePath, name: string, wanted: ExpectedText, text: string): Mismatches {
  for (const [index, piece] of (wanted.contains ?? []).entries()) {
    if (contains(text, piece)) continue;
    const found =
      text.length <= 400 ? `only ${JSON.stringify(text)}` : 'it does not; use --keep to inspect the project';
    yield { part: [...part, 'contains', index], expected: `${name} contains ${JSON.stringify(piece)}`, found };
  }
  for (const [index, piece] of (wanted.lacks ?? []).entries()) {
    if (!contains(text, piece)) continue;
    const line = text.split('\n').find((one) => contains(one, piece)) ?? piece;
    const found = `it has ${JSON.stringify(line.slice(0, 400))}`;
    yield { part: [...part, 'lacks', index], expected: `${name} lacks ${JSON.stringify(piece)}`, found };
  }
}
