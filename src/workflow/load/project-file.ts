import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { listFolder } from '../../base/fs/files.js';
import { MISNAMED_PROJECT_FILES, PROJECT_FILE } from '../../base/fs/paths.js';
import { nearest } from '../../base/text/suggest.js';
import { filledText, list, mapping, name, named, numeric, orEmpty } from '../../input/fields.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { isMapping, type ValuePath } from '../../input/zod-issues.js';
import { type ExtensionSpec, SHIPPED_EXTENSIONS } from '../extension-spec.js';
import { DEFAULT_SANDBOX } from '../sandbox.js';
import { lookUp, type NamedCommand, type Phase, phaseIdsOf, SETUP_COMMAND, type Workflow } from '../workflow.js';
import { AGENT_SETTINGS, type AgentSettings } from './agent-settings.js';
import { projectFiles } from './check-globs.js';
import { withFolders } from './expand-folders.js';
import { commandsSchema, readCommands, readShell } from './read-commands.js';
import { readGlobs } from './read-paths.js';
import { sandboxSchema } from './sandbox-schema.js';
import { PERMISSION_KEYS } from './schema.js';

const shape = {
  schema_version: numeric(z.literal(1)).optional().describe('The version of this format.'),
  reviewers: list(filledText).describe('Those whose comments on the tracker count. An empty list admits nobody.'),
  ...AGENT_SETTINGS,
  commands: commandsSchema.describe("Commands that replace the workflow's of the same name."),
  phases: named(orEmpty(mapping(PERMISSION_KEYS), {})).describe("What is added to a phase's writes, shell and reads."),
  sandbox: sandboxSchema,
  extensions: list(name).describe("Keys of this file that belong to the extensions of the project's other workflows."),
};

export const PROJECT_KEYS = Object.keys(shape);

/** The shape of `runthrough.yaml`, with the keys that extensions own. */
export function projectSchema(owned: Record<string, z.ZodType>) {
  const optional = Object.entries(owned).map(([key, schema]) => [key, schema.optional()]);
  return orEmpty(mapping({ ...(Object.fromEntries(optional) as Record<never, never>), ...shape }), {});
}

function open(root: string): YamlFile | undefined {
  const file = join(root, PROJECT_FILE);
  const names = listFolder(root).map(({ name }) => name);
  const misnamed = MISNAMED_PROJECT_FILES.find((name) => names.includes(name));
  if (misnamed === undefined) return existsSync(file) ? new YamlFile(file) : undefined;
  const remedy = names.includes(PROJECT_FILE)
    ? `Move its settings to ${PROJECT_FILE}, and remove it.`
    : `Rename it to ${PROJECT_FILE}.`;
  throw new InvalidInput([{ file: join(root, misnamed), message: 'a file of this name is not read.', remedy }]);
}

export function projectSandbox(root: string): NonNullable<Workflow['sandbox']> {
  const yaml = open(root);
  return yaml?.finish(yaml.read(shape.sandbox, ['sandbox'])) ?? DEFAULT_SANDBOX;
}

export function projectReviewers(root: string): string[] {
  const yaml = open(root);
  return yaml?.finish(yaml.read(shape.reviewers, ['reviewers'])) ?? [];
}

/** Which agent programs the project's roles use, and within which limits. `roles` are the run's. Throws InvalidInput. */
export function projectAgentSettings(root: string, roles: string[] = []): AgentSettings {
  const schema = orEmpty(z.looseObject(AGENT_SETTINGS), {});
  const yaml = open(root);
  if (!yaml) return schema.parse({});
  // Other keys may be an extension's, but a slip for one of these would lift a limit unnoticed.
  const top = yaml.raw();
  const owned = [...PROJECT_KEYS, ...[yaml.raw(['extensions'])].flat()];
  for (const key of Object.keys(isMapping(top) ? top : {})) {
    if (!owned.includes(key) && nearest(key, Object.keys(AGENT_SETTINGS)))
      yaml.checkName([key], 'key', key, PROJECT_KEYS);
  }
  const staffing = yaml.read(schema);
  for (const role of Object.keys(staffing?.roles ?? {})) {
    if (nearest(role, roles)) yaml.checkName(['roles', role], 'role', role, roles);
  }
  return yaml.finish(staffing);
}

export interface AdaptedWorkflow {
  workflow: Workflow;
  /** Names in the project's file that this workflow has no use for. They may be meant for another one. */
  warnings: Problem[];
}

/** A workflow with the project's `runthrough.yaml` applied. Throws InvalidInput. */
export async function adaptToProject(
  workflow: Workflow,
  extensions: ExtensionSpec[],
  root: string,
): Promise<AdaptedWorkflow> {
  const yaml = open(root);
  const written = yaml && readProjectFile(yaml, extensions);
  const settings = (extension: string): unknown =>
    isMapping(written) ? lookUp<unknown>(written, extension) : undefined;

  const problems: Problem[] = [];
  for (const extension of extensions)
    problems.push(...(await settingsProblems(extension, settings(extension.name), root, yaml)));
  const defaults = { ...workflow.commands };
  for (const extension of extensions)
    Object.assign(defaults, await extension.defaultCommands?.(root, workflow.commands));
  if (!yaml) {
    if (problems.length > 0) throw new InvalidInput(problems);
    return {
      workflow: withFolders({ ...workflow, commands: defaults, sandbox: DEFAULT_SANDBOX }, extensions),
      warnings: [],
    };
  }
  yaml.problems.push(...problems);

  const warnings: Problem[] = [];
  const expect = (at: ValuePath, kind: string, given: string, known: string[]): void => {
    if (known.includes(given)) return;
    if (nearest(given, known) !== undefined) return void yaml.checkName(at, kind, given, known);
    const message = `the workflow ${workflow.name} has no ${kind} "${given}".`;
    warnings.push({ ...yaml.place(at), message, remedy: 'Remove it, unless it is for another workflow.' });
  };
  const commands = readCommands(yaml, written?.commands ?? {});
  const known = [...Object.keys(workflow.commands), SETUP_COMMAND];
  for (const given of Object.keys(commands)) expect(['commands', given], 'command', given, known);
  const ids = phaseIdsOf(workflow);
  const roles = [...new Set(workflow.phases.map(({ role }) => role))];
  for (const role of Object.keys(written?.roles ?? {})) expect(['roles', role], 'role', role, roles);
  const files = projectFiles(root);
  const added = new Map<string, Allowance>();
  for (const [id, { writes, shell, reads }] of Object.entries(written?.phases ?? {})) {
    const at = ['phases', id];
    expect(at, 'phase', id, ids);
    const own = workflow.phases.find((phase) => phase.id === id);
    added.set(id, {
      writes: readGlobs(yaml, [...at, 'writes'], writes, files, own?.writes),
      reads: reads && readGlobs(yaml, [...at, 'reads'], reads, files, own?.reads),
      shell: readShell(yaml, [...at, 'shell'], shell, (path, name) =>
        expect(path, 'command', name, Object.keys(workflow.commands)),
      ),
    });
  }
  yaml.finish(written);

  const adapted = {
    ...workflow,
    commands: { ...defaults, ...Object.fromEntries(Object.entries(commands).filter(([key]) => known.includes(key))) },
    sandbox: written?.sandbox,
    uses: workflow.uses.map((use) => ({ ...use, settings: settings(use.name) })),
    phases: workflow.phases.map((phase) => widened(phase, added.get(phase.id))),
  };
  return { workflow: withFolders(adapted, extensions), warnings };
}

async function settingsProblems(
  { name, settings }: ExtensionSpec,
  value: unknown,
  root: string,
  yaml?: YamlFile,
): Promise<Problem[]> {
  if (settings === undefined) return [];
  const { validatorFor } = await import('../../input/json-schema.js');
  const place = yaml?.place([name]) ?? { file: join(root, PROJECT_FILE) };
  return validatorFor(settings)(value ?? {}).map((error) => ({
    ...place,
    field: name,
    message: `${error}.`,
    remedy: 'See the extension for its settings.',
  }));
}

export interface ProjectSettings {
  commands: Record<string, NamedCommand>;
  /** The value of the extension's key. */
  extension?: unknown;
}

/** What a command that has no workflow needs of `runthrough.yaml`, or of an earlier `text` of it. Throws InvalidInput. */
export async function projectSettings(root: string, extension: ExtensionSpec, text?: string): Promise<ProjectSettings> {
  const yaml = text === undefined ? open(root) : new YamlFile(join(root, PROJECT_FILE), text);
  if (!yaml) return { commands: {} };
  const written = readProjectFile(yaml, [extension]);
  const value = isMapping(written) ? lookUp<unknown>(written, extension.name) : undefined;
  if (value !== undefined) yaml.problems.push(...(await settingsProblems(extension, value, root, yaml)));
  const commands = readCommands(yaml, written?.commands ?? {});
  for (const given of Object.keys(commands))
    if (given !== 'tests' && nearest(given, ['tests']))
      yaml.checkName(['commands', given], 'command', given, ['tests']);
  return yaml.finish({ commands, extension: value });
}

function readProjectFile(
  yaml: YamlFile,
  extensions: ExtensionSpec[],
): z.output<ReturnType<typeof projectSchema>> | undefined {
  const listed = [yaml.raw(['extensions'])].flat().filter((key) => typeof key === 'string');
  const owned = [...SHIPPED_EXTENSIONS, ...extensions.map(({ name }) => name), ...listed];
  return yaml.read(projectSchema(Object.fromEntries(owned.map((key) => [key, z.unknown()]))));
}

type Allowance = Pick<Phase, 'writes' | 'shell' | 'reads'>;

function widened(phase: Phase, more: Allowance | undefined): Phase {
  if (!more) return phase;
  return {
    ...phase,
    writes: [...phase.writes, ...more.writes],
    shell: phase.shell === true || more.shell === true || [...phase.shell, ...more.shell],
    reads: more.reads ? [...(phase.reads ?? []), ...more.reads] : phase.reads,
  };
}
