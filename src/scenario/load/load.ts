import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import * as z from 'zod';
import { isFolder } from '../../base/fs/files.js';
import { findUp, projectRoot, realTarget, within } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { InvalidInput } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { importExtension } from '../../runtime/extensions/import.js';
import type { Extension } from '../../runtime/extensions/types.js';
import { BUILT_IN_TOOLS } from '../../runtime/tools/schemas.js';
import { workflowTree } from '../../workflow/children.js';
import { byQualifiedName } from '../../workflow/extension-spec.js';
import { finishWorkflow } from '../../workflow/load/expand-folders.js';
import { readWorkflow } from '../../workflow/load/load.js';
import { locateWorkflow, shippedNames, WORKFLOW_FILE } from '../../workflow/load/locate.js';
import { adaptToProject } from '../../workflow/load/project-file.js';
import { phaseIdsOf, type Workflow } from '../../workflow/workflow.js';
import { MANIFEST, type Scenario } from '../scenario.js';
import { manifestSchema } from '../schema.js';
import { checkAbsences, checkExpectation } from './check-expectation.js';
import { StepReader, sourceOf } from './read-steps.js';
import { fileForStored, jsonWithIncludes } from './sequential-delivery.js';

/** The errors are in the workflow that a scenario names, and not in the scenario. */
export class InvalidWorkflowError extends InvalidInput {}

/** Workflows that are already read, so that a suite reads each once. */
export type WorkflowCache = Map<string, ReturnType<typeof workflowFor>>;

/** How a scenario and its workflow are loaded. */
export interface ScenarioLoadOptions {
  /** Extensions that `uses` may name without a path. */
  extensions?: Extension[];
  /** @internal */
  cache?: WorkflowCache;
  /** @internal Lets expected traces name phases that are gone, so that they can be updated. */
  mayBeStale?: boolean;
  /** @internal Edits the values of each workflow's file before they are read. It needs a cache of its own. */
  alter?(file: string, written: unknown): void;
}

const schema = manifestSchema(z.unknown());

/** Parses a manifest. Throws InvalidInput if it is missing. */
export function openManifest(file: string): YamlFile {
  if (existsSync(file)) return new YamlFile(file);
  const remedy = `Add a ${MANIFEST}, or begin the folder's name with "_" if it is not a scenario.`;
  throw new InvalidInput([{ file, message: 'this scenario has no manifest.', remedy }]);
}

/** Validates a manifest and loads its workflow. Throws InvalidInput with every error of a malformed scenario. */
export async function loadScenario(yaml: YamlFile, options: ScenarioLoadOptions = {}): Promise<Scenario> {
  const written = yaml.read(schema);
  const project = findProject(yaml);
  const file = findWorkflow(yaml);
  if (file === undefined) return yaml.finish<never>(undefined);
  const { workflow, extensions } = await workflowFor(file, project, options);

  const { tier, skip = [], inputs } = written ?? {};
  for (const name of Object.keys(inputs ?? {}))
    yaml.checkName(['inputs', name], 'input', name, Object.keys(workflow.inputs ?? {}));
  const phases = phaseIdsOf(workflow);
  if (tier !== undefined) yaml.checkName(['tier'], 'tier', tier, Object.keys(workflow.tiers));
  for (const [index, id] of skip.entries()) yaml.checkName(['skip', index], 'phase', id, phases);
  const tools = [...Object.keys(BUILT_IN_TOOLS), ...byQualifiedName(extensions, (extension) => extension.tools).keys()];
  const steps = new StepReader(workflow, tools, dirname(file), options.mayBeStale).read(yaml, ['steps']);
  if (written) checkExpectation(yaml, ['expect'], written.expect, workflow, options.mayBeStale);
  if (written?.expect.refused && steps.some(({ kind }) => kind !== 'command')) {
    yaml.report(['steps'], 'no step can follow a refused start.', 'Write "steps: []", or only "command" steps.');
  }
  if (written) steps.push({ kind: 'expect', value: written.expect, source: sourceOf(yaml, ['expect']) });
  // An invalid step has been dropped, and it may be the one that creates a file.
  if (yaml.problems.length === 0) yaml.problems.push(...checkAbsences(steps, workflow));

  const { task, reviewers } = yaml.finish(written);
  const workflowFile = realTarget(file);
  const source = sourceOf(yaml, []);
  return { workflow, workflowFile, extensions, project, task, tier, inputs, skip, reviewers, steps, source };
}

function findProject(yaml: YamlFile): string | undefined {
  const written = yaml.raw(['project']);
  if (written === undefined) return undefined;
  const folder = yaml.resolvePath(String(written));
  if (folder !== undefined && isFolder(folder)) return folder;
  yaml.report(['project'], `there is no folder "${written}".`, "Give a path from the scenario's folder.");
  return undefined;
}

function findWorkflow(yaml: YamlFile): string | undefined {
  const written = yaml.raw(['workflow']);
  if (written !== undefined) {
    const file = locateWorkflow(String(written).replaceAll('\\', '/'), dirname(yaml.file));
    if (file !== undefined) return fileForStored(file, () => jsonWithIncludes(yaml));
    const remedy = suggest(String(written), shippedNames(), "Or give a path from the scenario's folder.");
    return void yaml.report(['workflow'], `there is no workflow "${written}".`, remedy);
  }
  const folder = findUp(dirname(yaml.file), [WORKFLOW_FILE]);
  if (folder === undefined) yaml.report([], `no folder above holds a ${WORKFLOW_FILE}.`, 'Name one, with "workflow".');
  return folder && join(folder, WORKFLOW_FILE);
}

/** The real file of a workflow that `workflowFor` has loaded for a project, or of one of its children. */
export function fileOf({ source = '' }: Workflow, project = '/'): string {
  return isAbsolute(source) ? source : resolve(realTarget(project), source);
}

/** Loads a workflow with the settings of the scenario's own project only, so that it plays the same in any folder. */
export async function workflowFor(
  file: string,
  project: string | undefined,
  { extensions: supplied = [], cache = new Map(), alter }: ScenarioLoadOptions,
): Promise<{ workflow: Workflow; extensions: Extension[] }> {
  const holder = project !== undefined && within(project, file) !== undefined ? project : undefined;
  const key = `${holder}\n${file}`;
  const root = holder ?? projectRoot(dirname(file));
  const read = async (): ReturnType<typeof workflowFor> => {
    const loaded = await readWorkflow(file, root, { supplied, importModule: importExtension, alter });
    // These workflows are not copied into the temporary project, so the run refers to the originals.
    for (const one of holder === undefined ? workflowTree(loaded.workflow) : [])
      one.source = resolve(realTarget(root), one.source ?? '');
    return loaded;
  };
  const reading = cache.get(key) ?? read();
  cache.set(key, reading);
  const { workflow, extensions } = await reading.catch((error: unknown) => {
    throw error instanceof InvalidInput ? new InvalidWorkflowError(error.problems) : error;
  });
  if (project === undefined) return { workflow: finishWorkflow(workflow, extensions), extensions };
  return { workflow: (await adaptToProject(workflow, extensions, project)).workflow, extensions };
}

/** Each of these workflows and of their children, once. `top` is the first given file whose tree has it. */
export async function workflowsUnder(
  files: string[],
  cache?: WorkflowCache,
): Promise<{ file: string; top: string; workflow: Workflow }[]> {
  const found = new Map<string, { file: string; top: string; workflow: Workflow }>();
  for (const top of new Set(files)) {
    for (const workflow of workflowTree((await workflowFor(top, undefined, { cache })).workflow)) {
      const file = fileOf(workflow);
      if (!found.has(file) || file === top) found.set(file, { file, top, workflow });
    }
  }
  return [...found.values()];
}
