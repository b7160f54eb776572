import { basename, dirname, parse } from 'node:path';
import { withPlace } from '../../base/errors.js';
import { displayPath, realTarget } from '../../base/fs/paths.js';
import { nearest, suggest } from '../../base/text/suggest.js';
import { LIMITS } from '../../input/limits.js';
import { InvalidInput } from '../../input/problems.js';
import { parseData } from '../../input/yaml/data-file.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { callPath, callsOf } from '../children.js';
import { byQualifiedName, type ExtensionSpec, SHIPPED_EXTENSIONS } from '../extension-spec.js';
import { type ExtensionUse, phaseIdsOf, type Workflow } from '../workflow.js';
import { projectFiles } from './check-globs.js';
import { checkReferences } from './check-references.js';
import { checkFolders } from './expand-folders.js';
import { openWorkflow } from './extends.js';
import { shippedModule, WORKFLOW_FILE } from './locate.js';
import { NameChecker } from './names.js';
import { PROJECT_KEYS } from './project-file.js';
import { checkChildren } from './read-children.js';
import { readCommands } from './read-commands.js';
import { checkCommandInputs, checkMisplaced, checkPlaceholders, readInputs } from './read-inputs.js';
import { readArtifactsDir } from './read-paths.js';
import { readPhases } from './read-phases.js';
import { foldersOpenTo, ReferencedFiles } from './referenced-files.js';
import { type WrittenPhase, type WrittenWorkflow, workflowSchema } from './schema.js';

interface WorkflowSource<E extends ExtensionSpec> {
  /** The extensions that `uses` may name without a path. */
  supplied: E[];
  importModule(file: string): Promise<E>;
  /** Edits the values of each workflow's file before they are read. */
  alter?(file: string, written: unknown): void;
}

/** A workflow, with the extensions that it and its children use. */
interface ReadWorkflow<E> {
  workflow: Workflow;
  extensions: E[];
  /** The levels of children below it, and the number of workflows in its tree. */
  depth: number;
  size: number;
}

/** What the workflows of one tree share while they are read. */
interface Tree<E extends ExtensionSpec> extends WorkflowSource<E> {
  root: string;
  folders: string[];
  projectFiles(): string[];
  /** By file. One that did not load is there too, so that its errors are reported once. */
  read: Map<string, ReadWorkflow<E> | undefined>;
}

let plainSchema: ReturnType<typeof workflowSchema> | undefined;

/** Reads a `workflow.yaml` and the files that it names. Throws InvalidInput with every problem found. */
export function readWorkflow<E extends ExtensionSpec>(
  file: string,
  root: string,
  source: WorkflowSource<E>,
): Promise<{ workflow: Workflow; extensions: E[] }> {
  const tree = {
    ...source,
    root,
    folders: foldersOpenTo(file, root),
    projectFiles: projectFiles(root),
    read: new Map(),
  };
  return readInTree(file, tree, []);
}

/** `parents` are the files of the workflows above this one. */
async function readInTree<E extends ExtensionSpec>(
  file: string,
  tree: Tree<E>,
  parents: string[],
): Promise<ReadWorkflow<E>> {
  const bases: string[] = [];
  const yaml = openWorkflow(file, (extending, at, written) => {
    const base = new ReferencedFiles(extending, tree.root, tree.folders).locateWorkflow(at, written);
    if (base !== undefined) bases.push(base);
    return base;
  });
  tree.alter?.(realTarget(file), yaml.raw());
  const files = new ReferencedFiles(yaml, tree.root, tree.folders, bases);
  const { extensions, uses } = await readUses(yaml, files, tree);
  // Without an extension, each of its conditions and schemas would be reported as unknown too.
  if (yaml.problems.length > 0) return yaml.finish<never>(undefined);
  const specs = byQualifiedName(extensions, (extension) => extension.conditions);
  const addedSchemas = byQualifiedName(extensions, (extension) => extension.schemas);
  const names = new NameChecker(yaml, [...addedSchemas.keys()]);

  plainSchema ??= workflowSchema();
  const written = yaml.read(specs.size > 0 ? workflowSchema([...specs.keys()]) : plainSchema);
  if (!written) return yaml.finish<never>(undefined);

  const needsAjv = extensions.length > 0 || Object.keys(written.schemas).length > 0;
  const ajv = needsAjv ? await import('../../input/json-schema.js') : undefined;
  const validate = (schema: unknown, value: unknown): string[] => ajv?.validatorFor(schema)(value) ?? [];
  const schemas = Object.entries(written.schemas).map(([name, path]) => {
    const parseSchema = (schemaFile: string, text: string): unknown => {
      const schema = parseData(schemaFile, text);
      ajv?.assertValidSchema(schema);
      return schema;
    };
    return [name, files.read(['schemas', name], path, parseSchema)] as const;
  });

  checkReferences(names, written);
  const inputs = readInputs(yaml, written.inputs);
  // A workflow with no inputs may have braces of its own in its files and commands.
  const [inputNames, hasInputs] = [names.all('input'), names.all('input').length > 0];
  const commands = readCommands(yaml, written.commands);
  for (const [name, command] of hasInputs ? Object.entries(commands) : [])
    checkCommandInputs(yaml, inputNames, name, command);
  if (hasInputs) checkMisplaced(yaml);
  const instructionsOf = (at: ValuePath, { instructions, prompt }: WrittenPhase): string | undefined => {
    const text = instructions && files.read([...at, 'instructions'], instructions, (_, whole) => whole);
    if (text && hasInputs) checkPlaceholders(yaml, inputNames, [...at, 'instructions'], text);
    if (prompt) checkPlaceholders(yaml, inputNames, [...at, 'prompt'], prompt);
    return text && prompt ? `${text.trimEnd()}\n\n${prompt}` : (prompt ?? text);
  };
  const children = await readChildWorkflows(yaml, written, files, tree, [...parents, realTarget(file)]);
  const workflowAt = (at: ValuePath): Workflow | undefined => children.get(at.join())?.workflow;
  const scope = { names, specs, inputs, validate, projectFiles: tree.projectFiles, workflowAt, instructionsOf };
  const phases = readPhases(scope, written.phases);
  checkFolders(yaml, phases, extensions);
  const workflow: Workflow = {
    name:
      written.name ??
      (basename(file) === WORKFLOW_FILE || parents.length === 0 ? basename(dirname(file)) : parse(file).name),
    source: files.portable(realTarget(file)),
    artifacts_dir: readArtifactsDir(yaml, written.artifacts_dir),
    label_prefix: written.label_prefix,
    tiers: written.tiers,
    default_tier: written.default_tier,
    inputs: hasInputs ? inputs : undefined,
    decisions: written.decisions,
    commands,
    schemas: Object.fromEntries([...addedSchemas, ...schemas]),
    invariants: written.invariants,
    uses,
    own_files: [
      ...new Set([...files.inProject(), ...phases.flatMap(callsOf).flatMap((call) => call.workflow.own_files)]),
    ],
    phases,
  };
  checkToolPhases(yaml, workflow, extensions);
  if (yaml.problems.length === 0) checkChildren(yaml, workflow);
  const below = [...children.values()];
  const size = below.reduce((sum, child) => sum + child.size, 1);
  if (size > LIMITS.workflows)
    yaml.report(
      ['phases'],
      `with its children, this is more than ${LIMITS.workflows} workflows.`,
      'Use "for_each" for many of one kind.',
    );
  const all = [...new Set([...extensions, ...below.flatMap((child) => child.extensions)])];
  const twin = all.find(({ name }, index) => all.findIndex((other) => other.name === name) < index);
  if (twin)
    yaml.report(['uses'], `two extensions of this workflow and its children are named "${twin.name}".`, 'Rename one.');
  return yaml.finish({ workflow, extensions: all, size, depth: Math.max(0, ...below.map(({ depth }) => depth + 1)) });
}

/** The workflow of each child that loads, by the place where it is named. */
async function readChildWorkflows<E extends ExtensionSpec>(
  yaml: YamlFile,
  { phases }: WrittenWorkflow,
  files: ReferencedFiles,
  tree: Tree<E>,
  chain: string[],
): Promise<Map<string, ReadWorkflow<E>>> {
  const children = new Map<string, ReadWorkflow<E>>();
  const calls = phases.flatMap(({ parallel = {}, for_each }, index) =>
    [...Object.entries(parallel), ...(for_each ? [[undefined, for_each] as const] : [])].map(
      ([name, { workflow }]) => ({
        at: ['phases', index, ...callPath({ name }), 'workflow'],
        workflow,
      }),
    ),
  );
  for (const { at, workflow } of calls) {
    const file = files.locateWorkflow(at, workflow);
    if (file === undefined) continue;
    if (chain.includes(file)) {
      const cycle = [...chain.slice(chain.indexOf(file)), file].map(displayPath).join(' → ');
      yaml.report(
        at,
        `workflows cannot start one another in a cycle: ${cycle}.`,
        'To repeat work, use "on_blocked" or "on_changes".',
      );
      continue;
    }
    if (!tree.read.has(file) && chain.length <= LIMITS.childDepth) {
      const failed = (error: unknown): undefined => {
        if (!(error instanceof InvalidInput)) throw error;
        yaml.problems.push(...error.problems);
      };
      tree.read.set(file, await readInTree(file, tree, chain).catch(failed));
    }
    const child = tree.read.get(file);
    if (chain.length + (child?.depth ?? 0) > LIMITS.childDepth)
      yaml.report(at, `children are nested more than ${LIMITS.childDepth} deep.`, 'Move some of them up a level.');
    else if (child) children.set(at.join(), child);
  }
  return children;
}

/** Reports only the phase names that look like typos, because an extension may serve several workflows. */
function checkToolPhases(yaml: YamlFile, workflow: Workflow, extensions: ExtensionSpec[]): void {
  const ids = phaseIdsOf(workflow);
  const own = extensions.filter(({ name }) => !SHIPPED_EXTENSIONS.includes(name));
  for (const [tool, { phases = [] }] of byQualifiedName(own, ({ tools }) => tools)) {
    for (const id of phases) {
      const intended = ids.includes(id) ? undefined : nearest(id, ids);
      if (intended !== undefined && !phases.includes(intended))
        yaml.report(['uses'], `the tool ${tool} is for a phase "${id}", and there is none.`, suggest(id, ids));
    }
  }
}

async function readUses<E extends ExtensionSpec>(
  yaml: YamlFile,
  files: ReferencedFiles,
  source: WorkflowSource<E>,
): Promise<{ extensions: E[]; uses: ExtensionUse[] }> {
  const extensions: E[] = [];
  const uses: ExtensionUse[] = [];
  const raw = yaml.raw(['uses']);
  const written: unknown[] = Array.isArray(raw) ? raw : [];
  for (const [index, item] of written.entries()) {
    if (typeof item === 'object') continue;
    const use = String(item);
    const at = ['uses', index];
    const isPath = /[./\\]/.test(use);
    const module = isPath ? files.locate(at, use) : undefined;
    let extension = source.supplied.find(({ name }) => name === use);
    if (!extension && SHIPPED_EXTENSIONS.includes(use)) extension = await source.importModule(shippedModule(use));
    if (!isPath && !extension) {
      const known = [...SHIPPED_EXTENSIONS, ...source.supplied.map(({ name }) => name)];
      const remedy = suggest(use, known, `Give a module's path, such as ./${use}.mjs.`);
      yaml.report(at, `there is no extension "${use}".`, remedy);
    }
    try {
      if (module !== undefined) extension = await source.importModule(module);
    } catch (error) {
      const remedy =
        error instanceof SyntaxError
          ? `"node ${displayPath(module ?? use)}" shows the line.`
          : 'An extension is the default export of a JavaScript module; see docs/guides/extensions.md.';
      yaml.report(at, `"${use}" cannot be loaded: ${withPlace(error)}`, remedy);
    }
    if (!extension) continue;
    const { name } = extension;
    if (PROJECT_KEYS.includes(name) || uses.some((other) => other.name === name)) {
      yaml.report(at, `the name "${name}" is taken.`, 'Give the extension another name.');
    }
    extensions.push(extension);
    uses.push({ name, module: module && files.portable(module) });
  }
  return { extensions, uses };
}
