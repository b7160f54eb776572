import { realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { resolveUnicodePath, walk } from '../../base/fs/files.js';
import { displayPath, projectRoot, realTarget, staysInside, within } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import { InvalidInput } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { isMapping, type ValuePath } from '../../input/zod-issues.js';
import { wireName } from '../../runtime/tools/call.js';
import { workflowTree } from '../../workflow/children.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { phaseIdsOf, type Workflow } from '../../workflow/workflow.js';
import { childAt } from '../child-address.js';
import { FIXTURES, type ScenarioStep, type StepSource } from '../scenario.js';
import { type ScenarioStepKind, STEP_KINDS, STEPS } from '../schema.js';
import { artifactPath, checkExpectation, workflowIn } from './check-expectation.js';

/** The schema of each kind of step. `- approve` and `- approve:` both mean `- approve: {}`. */
const READERS = new Map<string, z.ZodType>(
  STEP_KINDS.map((kind) => {
    const schema: z.ZodType = STEPS[kind];
    return [kind, schema instanceof z.ZodObject ? z.preprocess((value) => value ?? {}, schema) : schema];
  }),
);

/** The source of the value at this path in a file. */
export function sourceOf(yaml: YamlFile, at: ValuePath): StepSource {
  return { path: at, place: (part = []) => yaml.place([...at, ...part]), includedFrom: [] };
}

/** Reads one scenario's steps, with its includes expanded. Errors are reported to the file that was given. */
export class StepReader {
  private readonly included = new Map<string, ScenarioStep[]>();
  private readonly chain: string[] = [];

  constructor(
    private readonly workflow: Workflow,
    private readonly tools: string[],
    private readonly workflowFolder: string,
    private readonly mayBeStale = false,
  ) {}

  read(yaml: YamlFile, at: ValuePath): ScenarioStep[] {
    const items = yaml.raw(at);
    const steps: ScenarioStep[] = [];
    for (const index of Array.isArray(items) ? items.keys() : []) {
      const step = this.readOne(yaml, [...at, index]);
      if (step) steps.push(...(step.kind === 'include' ? this.include(yaml, [...at, index], step.value) : [step]));
      if (steps.length <= LIMITS.steps) continue;
      yaml.report([...at, index], `there are more than ${LIMITS.steps} steps by here.`, 'Split the scenario.');
      return [];
    }
    return steps;
  }

  private readOne(yaml: YamlFile, item: ValuePath): ScenarioStep<ScenarioStepKind> | undefined {
    const raw = yaml.raw(item);
    const [kind, ...more] = isMapping(raw) ? Object.keys(raw) : typeof raw === 'string' ? [raw] : [];
    if (kind === undefined || more.length > 0) {
      const found = kind === undefined ? '' : `, and this has ${[kind, ...more].join(', ')}`;
      const remedy = 'Write "- kind" or "- kind: {…}". Fields on lines of their own are indented past the kind.';
      return void yaml.report(item, `a step has exactly one kind${found}.`, remedy);
    }
    const reader = READERS.get(kind);
    if (!reader) return void yaml.checkName(item, 'step', kind, STEP_KINDS);
    const at = [...item, kind];
    const problemsBefore = yaml.problems.length;
    const value = yaml.read(reader, at);
    if (value === undefined || yaml.problems.length > problemsBefore) return undefined;
    const step = { kind, value, source: sourceOf(yaml, at) } as ScenarioStep<ScenarioStepKind>;
    this.check(yaml, at, step);
    return step;
  }

  private check(yaml: YamlFile, at: ValuePath, { kind, value }: ScenarioStep<ScenarioStepKind>): void {
    if (kind === 'expect') {
      checkExpectation(yaml, at, value, this.workflow, this.mayBeStale);
      return;
    }
    const workflow = workflowIn(
      yaml,
      at,
      this.workflow,
      typeof value === 'object' && 'in' in value ? value.in : undefined,
    );
    if (!workflow) return;
    const oneOf = (...keys: string[]): void => {
      if (keys.filter((key) => Reflect.get(Object(value), key) !== undefined).length === 1) return;
      yaml.report(at, `${kind} takes exactly one of: ${keys.join(', ')}.`, 'Give one of them.');
    };
    if (typeof value === 'object' && 'blocked' in value && value.blocked && value.refused) {
      yaml.report(at, 'a step cannot be both blocked and refused.', 'Keep one of the two.');
    }
    switch (kind) {
      case 'emit':
      case 'edit':
      case 'remove':
        oneOf('artifact', 'path');
        value.path = this.target(yaml, at, value);
        if (kind === 'remove') break;
        oneOf('fixture', 'text');
        if (value.fixture !== undefined) value.fixture = this.fixture(yaml, [...at, 'fixture'], value.fixture);
        break;
      case 'call':
        // A step that quotes its refusal may call an unknown tool on purpose, and a typo would not match the quote.
        if (typeof value.refused !== 'string' && !this.tools.map(wireName).includes(value.tool))
          yaml.checkName([...at, 'tool'], 'tool', value.tool, this.tools);
        break;
      case 'answer':
        oneOf('choose', 'confirm', 'other', 'control');
        break;
      case 'command':
        if (value.proof === undefined) oneOf('exit', 'error');
        else oneOf('error', 'proof');
        yaml.checkName([...at, 'name'], 'command', value.name, [
          ...new Set(workflowTree(workflow).flatMap(({ commands }) => Object.keys(commands))),
        ]);
        break;
      case 'retract':
        yaml.checkName([...at, 'type'], 'decision type', value.type, Object.keys(workflow.decisions));
        break;
      case 'reopen':
        yaml.checkName([...at, 'phase'], 'phase', value.phase, phaseIdsOf(workflow));
    }
  }

  private target(
    yaml: YamlFile,
    at: ValuePath,
    { artifact, path = '', in: address }: ScenarioStep<'remove'>['value'],
  ): string | undefined {
    const target =
      artifact === undefined
        ? normalPath(path)
        : artifactPath(this.workflow, (childAt(this.workflow, address)?.folder ?? '') + artifact);
    if (target !== undefined && staysInside(target)) return target;
    const [key, from] = artifact === undefined ? ['path', 'project root'] : ['artifact', 'artifacts folder'];
    const remedy = `Give a path from the ${from}, without ".." or a leading "/".`;
    return void yaml.report([...at, key], `"${artifact ?? path}" leaves the project.`, remedy);
  }

  private fixture(yaml: YamlFile, at: ValuePath, name: string): string | undefined {
    const home = dirname(yaml.file);
    const folder = join(home, FIXTURES);
    const remedy = `Put it in ${displayPath(folder)}.`;
    if (!staysInside(name)) return void yaml.report(at, `"${name}" leaves the folder of fixtures.`, remedy);
    const file = resolveUnicodePath(join(folder, normalPath(name)));
    const stats = file === undefined ? undefined : statSync(file);
    if (file === undefined || !stats?.isFile()) {
      return void yaml.report(at, `there is no fixture "${name}".`, suggest(name, [...walk(folder)], remedy));
    }
    if (stats.size > LIMITS.artifactBytes) {
      return void yaml.report(at, `"${name}" is over the limit of ${megabytes(LIMITS.artifactBytes)}.`, 'Shorten it.');
    }
    const real = realpathSync.native(file);
    const holds = (root: string): boolean => within(realTarget(root), real) !== undefined;
    if (holds(home) || holds(this.workflowFolder) || holds(projectRoot(home))) return real;
    return void yaml.report(at, `"${name}" leaves the project through a symbolic link.`, remedy);
  }

  private include(yaml: YamlFile, at: ValuePath, written: string): ScenarioStep[] {
    const reject = (message: string, remedy: string): ScenarioStep[] => {
      yaml.report([...at, 'include'], message, remedy);
      return [];
    };
    const file = yaml.resolvePath(written);
    if (file === undefined) return reject(`there is no file "${written}".`, "Give a path from this file's folder.");
    const real = realpathSync.native(file);
    if (this.chain.includes(real) || real === realpathSync.native(yaml.file)) {
      return reject(`including "${written}" here makes a cycle.`, 'Remove one of the includes.');
    }
    if (this.chain.length >= LIMITS.includeDepth) {
      return reject(`includes are nested more than ${LIMITS.includeDepth} deep.`, 'Include the files side by side.');
    }
    const steps = this.included.get(real) ?? this.readIncluded(yaml, real);
    this.included.set(real, steps);
    const here = yaml.place(at);
    return steps.map((step) => ({
      ...step,
      source: { ...step.source, includedFrom: [...step.source.includedFrom, here] },
    }));
  }

  private readIncluded(outer: YamlFile, file: string): ScenarioStep[] {
    this.chain.push(file);
    try {
      const yaml = new YamlFile(file);
      if (!Array.isArray(yaml.raw())) yaml.report([], 'this is not a list of steps.', 'Begin each step with "- ".');
      return yaml.finish(this.read(yaml, []));
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      outer.problems.push(...error.problems);
      return [];
    } finally {
      this.chain.pop();
    }
  }
}
