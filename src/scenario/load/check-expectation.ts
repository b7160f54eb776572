import { posix } from 'node:path';
import { staysInside } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { matchesWrites } from '../../checkout/write-scope.js';
import type { Problem } from '../../input/problems.js';
import type { YamlFile } from '../../input/yaml/file.js';
import { describePath, isMapping, type ValuePath } from '../../input/zod-issues.js';
import { workflowTree } from '../../workflow/children.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { artifactPathOf } from '../../workflow/privacy.js';
import { artifactsOf, covers, EXECUTION_LOG, lookUp, phaseIdsOf, type Workflow } from '../../workflow/workflow.js';
import { childAt, knownAddresses } from '../child-address.js';
import { COMMON_FIELDS, EVENT_FIELDS, FIELD_VALUES, LIST_FIELDS, MAPPING_FIELDS } from '../event-fields.js';
import { RUN, type ScenarioStep, type StepExpectation } from '../scenario.js';

/** The workflow of the run that a step is for, or undefined after reporting that there is no such child. */
export function workflowIn(yaml: YamlFile, at: ValuePath, top: Workflow, address?: string): Workflow | undefined {
  const child = childAt(top, address);
  if (child) return child.workflow;
  const known = knownAddresses(top);
  const remedy = known.length > 0 ? suggest(address ?? '', known) : 'The workflow starts no children, so remove "in".';
  return void yaml.report([...at, 'in'], `"${address}" does not name one child.`, remedy);
}

/** An artifact's path from the project root, or undefined if it leaves the project. */
export function artifactPath(workflow: Workflow, artifact: string, run = RUN): string | undefined {
  const path = posix.normalize(artifactPathOf(workflow, run, normalPath(artifact)));
  return staysInside(path) && !/^([\\/]|[a-z]:[\\/])/i.test(artifact) ? path : undefined;
}

/** Reports what would make an expectation pass whatever the run does: an unknown name, or nothing to check. */
export function checkExpectation(
  yaml: YamlFile,
  at: ValuePath,
  expectation: StepExpectation,
  top: Workflow,
  mayBeStale = false,
): void {
  const workflow = workflowIn(yaml, at, top, expectation.in);
  if (!workflow) return;
  if (expectation.in !== undefined && expectation.labels)
    yaml.report([...at, 'labels'], 'a child sets no label.', 'Expect them without "in".');
  for (const name of Object.keys(expectation.children ?? {})) {
    if (!childAt(workflow, name)) yaml.checkName([...at, 'children', name], 'child', name, knownAddresses(workflow));
  }
  const ids = phaseIdsOf(workflow);
  const checkPhase = (path: ValuePath, id: unknown): void => {
    if (mayBeStale && path[0] !== 'never') return;
    if (id !== undefined && typeof id !== 'object') yaml.checkName([...at, ...path], 'phase', String(id), ids);
  };
  const { phase, phases = [], decisions = [], artifacts = {} } = expectation;
  checkPhase(['phase'], phase);
  for (const [index, one] of phases.entries())
    checkPhase(['phases', index], typeof one === 'string' ? one : one.skipped);
  for (const [index, one] of decisions.entries())
    if (typeof one !== 'string') checkPhase(['decisions', index], one.phase);

  for (const key of ['events', 'never'] as const) {
    for (const [index, matcher] of (expectation[key] ?? []).entries()) {
      if (typeof matcher === 'string') continue;
      const fields = [...COMMON_FIELDS, ...EVENT_FIELDS[matcher.event]];
      for (const [field, value] of Object.entries(matcher)) {
        const path = [key, index, field];
        const values = lookUp(FIELD_VALUES[matcher.event], field);
        const form = requiredForm(field, value);
        if (!fields.includes(field)) {
          yaml.report([...at, ...path], `${matcher.event} has no field "${field}".`, suggest(field, fields));
        } else if (form) yaml.report([...at, ...path], `no ${field} can match this.`, `Give ${form}.`);
        else if (field === 'phase' || field === 'from') checkPhase(path, value);
        else if (field === 'tier' && key === 'never' && typeof value !== 'object') {
          yaml.checkName([...at, ...path], 'tier', String(value), Object.keys(workflow.tiers));
        } else if (field === 'type' && typeof value !== 'object') {
          yaml.checkName([...at, ...path], 'decision type', String(value), Object.keys(workflow.decisions));
        } else if (values) yaml.checkName([...at, ...path], 'such value as', String(value).toLowerCase(), values);
      }
    }
  }

  for (const name of Object.keys(artifacts)) {
    if (artifactPath(workflow, name) !== undefined) continue;
    yaml.report([...at, 'artifacts', name], `"${name}" leaves the project.`, 'Give a path from the artifacts folder.');
  }
  const { refused, ...others } = expectation;
  if (refused !== undefined && (!refused || at.length > 1 || Object.keys(others).length > 0)) {
    const remedy = 'Give it true or part of the message, as the only key of the last "expect". Steps have their own.';
    yaml.report([...at, 'refused'], 'this expects the start to be refused, which leaves no run to check.', remedy);
  }
  // An invalid key has been dropped, which must not also be reported as an empty expectation.
  if (!assertsSomething(expectation) && yaml.problems.length === 0) {
    yaml.report(at, 'this expects nothing.', 'Expect at least one thing, such as "status: complete".');
  }
}

/** If this value can never match the field, describes the forms that could. */
function requiredForm(field: string, value: unknown): string | undefined {
  const isSearch = isMapping(value) && 'contains' in value;
  if (value === null) return undefined;
  if (MAPPING_FIELDS.includes(field)) return isMapping(value) && !isSearch ? undefined : 'a mapping of its own fields';
  if (isSearch && Object.keys(value).length === 1 && typeof value.contains !== 'object') return undefined;
  if (LIST_FIELDS.includes(field)) return Array.isArray(value) ? undefined : 'the whole list, or "{contains: text}"';
  return typeof value === 'object' ? 'one value, or "{contains: text}"' : undefined;
}

/** Reports files that are expected to be absent though nothing could create them, which suggests a typo. */
export function checkAbsences(steps: ScenarioStep[], workflow: Workflow): Problem[] {
  const owned = workflowTree(workflow).flatMap(({ phases }) => phases.flatMap(artifactsOf));
  const asFolder = (path: string): string => path.replace(/\/?$/, '/');
  const paths = steps.flatMap(({ kind, value }) =>
    kind === 'emit' || kind === 'edit' || kind === 'remove' ? (value.path ?? []) : [],
  );
  const couldBe = (name: string): boolean => {
    const path = artifactPath(workflow, name) ?? '';
    if (name === EXECUTION_LOG || owned.some((one) => covers(one, name) || covers(asFolder(name), one))) return true;
    if (paths.some((one) => covers(asFolder(path), one) || covers(asFolder(one), path))) return true;
    return name.startsWith('../') && workflow.phases.some((phase) => matchesWrites(phase, path));
  };
  return steps.flatMap(({ kind, value, source }) =>
    Object.entries((kind === 'expect' && value.artifacts) || {}).flatMap(([name, state]): Problem[] => {
      if (state !== 'absent' || couldBe(normalPath(name))) return [];
      const part = ['artifacts', name];
      const message = `no phase owns "${name}" and no step writes it, so it is absent whatever the run does.`;
      const field = describePath([...source.path, ...part]);
      return [{ ...source.place(part), field, message, remedy: suggest(name, owned) }];
    }),
  );
}

function assertsSomething({
  in: _,
  children = {},
  events,
  never,
  locked,
  artifacts,
  task_document,
  ...exact
}: StepExpectation): boolean {
  const wordings = [task_document, ...Object.values(artifacts ?? {})].flatMap((one) =>
    typeof one === 'object' ? [one.contains, one.lacks].flat() : one,
  );
  return (
    Object.keys({ ...exact, ...children }).length > 0 ||
    [events, never, locked, wordings].flat().some((one) => one !== undefined)
  );
}
