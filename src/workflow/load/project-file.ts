import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { listFolder } from '../../base/fs/files.js';
import { MISNAMED_PROJECT_FILES, PROJECT_FILE } from '../../base/fs/paths.js';
import { nearest } from '../../base/text/suggest.js';
import { list, mapping, name, named, numeric, orEmpty, text } from '../../input/fields.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { isMapping, type ValuePath } from '../../input/zod-issues.js';
import { mapWorkflows, withChildWorkflows, workflowTree } from '../children.js';
import { type ExtensionSpec, SHIPPED_EXTENSIONS } from '../extension-spec.js';
import { DEFAULT_SANDBOX } from '../sandbox.js';
import { AGENT_SETTINGS, type AgentSettings } from '../settings/agent-settings.js';
import { REPOSITORY_SETTINGS, type RepositorySettings } from '../settings/repository-settings.js';
import { sandboxSchema } from '../settings/sandbox-schema.js';
import { type NotifySettings, type ReviewerSettings, TEAM_SETTINGS } from '../settings/team-settings.js';
import { lookUp, type NamedCommand, type Phase, SETUP_COMMAND, type Workflow } from '../workflow.js';
import { projectFiles } from './check-globs.js';
import { finishWorkflow } from './expand-folders.js';
import { commandsSchema, readCommands, readShell } from './read-commands.js';
import { checkCommandInputs, readValue } from './read-inputs.js';
import { readGlobs } from './read-paths.js';
import { PERMISSION_KEYS } from './schema.js';

type WrittenProject = z.output<ReturnType<typeof projectSchema>>;
type Permissions = Pick<Phase, 'writes' | 'shell' | 'reads' | 'mcp' | 'web'>;

const shape = {
  schema_version: numeric(z.literal(1)).optional().describe('The version of this format.'),
  ...TEAM_SETTINGS,
  ...AGENT_SETTINGS,
  commands: commandsSchema.describe("Commands that replace the workflow's of the same name."),
  inputs: named(text).describe("Values that replace the defaults of the workflow's inputs."),
  phases: named(orEmpty(mapping(PERMISSION_KEYS), {})).describe(
    "What is added to a phase's writes, shell, reads, mcp and web.",
  ),
  sandbox: sandboxSchema,
  ...REPOSITORY_SETTINGS,
  extensions: list(name).describe("Keys of this file that belong to the extensions of the project's other workflows."),
};

/** The built-in keys of `runthrough.yaml`, which no extension may take as its name. */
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

/** Reads only the `sandbox` key of `runthrough.yaml`, as it is now. Throws InvalidInput. */
export function projectSandbox(root: string): NonNullable<Workflow['sandbox']> {
  const yaml = open(root);
  return yaml?.finish(yaml.read(shape.sandbox, ['sandbox'])) ?? DEFAULT_SANDBOX;
}

/** Reads only the `reviewers` key: from `committed`, the file's text in git, if that has one, or else as it is now. Throws InvalidInput. */
function reviewerSettings(root: string, committed?: string): ReviewerSettings {
  const agreed = committed === undefined ? undefined : new YamlFile(join(root, PROJECT_FILE), committed);
  const yaml = agreed?.raw(['reviewers']) ? agreed : open(root);
  return yaml?.finish(yaml.read(shape.reviewers, ['reviewers'])) ?? [];
}

/** The names under `reviewers`. */
export function projectReviewers(root: string, committed?: string): string[] {
  const reviewers = reviewerSettings(root, committed);
  return Array.isArray(reviewers) ? reviewers : reviewers.people;
}

/** Reads only the `notify` key, as it is now. Throws InvalidInput. */
export function projectNotifySettings(root: string): NotifySettings | undefined {
  const yaml = open(root);
  return yaml?.raw(['notify']) ? (yaml.finish(yaml.read(shape.notify, ['notify'])) ?? undefined) : undefined;
}

/** Reads the review rules and the kinds of notification, which a run pins. Throws InvalidInput. */
export function projectTeamRules(
  root: string,
  committed?: string,
): {
  review_rules?: Omit<Exclude<ReviewerSettings, string[]>, 'people'>;
  notify?: NotifySettings['on'];
} {
  const reviewers = reviewerSettings(root, committed);
  const rules = Array.isArray(reviewers) ? undefined : reviewers;
  const review_rules = rules && { approvals: rules.approvals, not_starter: rules.not_starter, phases: rules.phases };
  return { review_rules, notify: projectNotifySettings(root)?.on };
}

/** Reads the keys for worktrees, commits and pull requests, as they are now. Throws InvalidInput. */
export function projectRepositorySettings(root: string): RepositorySettings {
  const schema = orEmpty(z.looseObject(REPOSITORY_SETTINGS), {});
  const yaml = open(root);
  return yaml ? yaml.finish(yaml.read(schema)) : schema.parse({});
}

/** Reads the agent programs, models and limits. `roles` are the run's, for finding typos. Throws InvalidInput. */
export function projectAgentSettings(root: string, roles: string[] = []): AgentSettings {
  const schema = orEmpty(z.looseObject(AGENT_SETTINGS), {});
  const yaml = open(root);
  if (!yaml) return schema.parse({});
  // Unknown keys may be an extension's, but a typo in one of these keys would silently lift a limit.
  const top = yaml.raw();
  const owned = [...PROJECT_KEYS, ...[yaml.raw(['extensions'])].flat()];
  for (const key of Object.keys(isMapping(top) ? top : {})) {
    if (!owned.includes(key) && nearest(key, Object.keys(AGENT_SETTINGS)))
      yaml.checkName([key], 'key', key, PROJECT_KEYS);
  }
  const settings = yaml.read(schema);
  for (const role of Object.keys(settings?.roles ?? {})) {
    if (nearest(role, roles)) yaml.checkName(['roles', role], 'role', role, roles);
  }
  return yaml.finish(settings);
}

interface AdaptedWorkflow {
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
  const settings = (extension: string): unknown => lookUp<unknown>(written, extension);

  const problems: Problem[] = [];
  for (const extension of extensions)
    problems.push(...(await settingsProblems(extension, settings(extension.name), root, yaml)));
  const tree = workflowTree(workflow);
  const defaults = new Map<Workflow['commands'], Workflow['commands']>();
  for (const { commands, uses } of tree) {
    const own = { ...commands };
    for (const extension of extensions.filter(({ name }) => uses.some((use) => use.name === name)))
      Object.assign(own, await extension.defaultCommands?.(root, commands));
    defaults.set(commands, own);
  }
  if (!yaml) {
    if (problems.length > 0) throw new InvalidInput(problems);
    const adapt = (one: Workflow): Workflow => ({
      ...one,
      commands: { ...defaults.get(one.commands) },
      sandbox: DEFAULT_SANDBOX,
    });
    return { workflow: finishWorkflow(mapWorkflows(workflow, adapt), extensions), warnings: [] };
  }
  yaml.problems.push(...problems);

  const warnings: Problem[] = [];
  const checkOrWarn = (at: ValuePath, kind: string, given: string, known: string[]): void => {
    if (known.includes(given)) return;
    if (nearest(given, known) !== undefined) return void yaml.checkName(at, kind, given, known);
    const message = `the workflow ${workflow.name} has no ${kind} "${given}".`;
    warnings.push({ ...yaml.place(at), message, remedy: 'Remove it, unless it is for another workflow.' });
  };
  const commands = readCommands(yaml, written?.commands ?? {});
  const declared = [...new Set(tree.flatMap((one) => Object.keys(one.commands)))];
  const known = [...declared, SETUP_COMMAND];
  for (const given of Object.keys(commands)) checkOrWarn(['commands', given], 'command', given, known);
  for (const { commands: own, inputs } of tree)
    for (const [key, command] of Object.entries(commands))
      if (inputs && Object.hasOwn(own, key)) checkCommandInputs(yaml, Object.keys(inputs), key, command);
  const inputs = workflow.inputs && { ...workflow.inputs };
  for (const [key, value] of Object.entries(written?.inputs ?? {})) {
    checkOrWarn(['inputs', key], 'input', key, Object.keys(inputs ?? {}));
    const input = lookUp(inputs, key);
    if (inputs && input) inputs[key] = { ...input, default: readValue(yaml, ['inputs', key], input, value) };
  }
  const phases = tree.flatMap((one) => one.phases);
  const ids = [...new Set(phases.map(({ id }) => id))];
  const roles = [...new Set(phases.map(({ role }) => role))];
  for (const role of Object.keys(written?.roles ?? {})) checkOrWarn(['roles', role], 'role', role, roles);
  for (const id of Object.keys(Object(yaml.raw(['reviewers', 'phases']))))
    checkOrWarn(['reviewers', 'phases', id], 'phase', id, ids);
  const files = projectFiles(root);
  const checkCommand = (at: ValuePath, name: string): void => checkOrWarn(at, 'command', name, declared);
  const added = new Map<string, Permissions>();
  for (const [id, { writes, shell, reads, mcp, web }] of Object.entries(written?.phases ?? {})) {
    const at = ['phases', id];
    checkOrWarn(at, 'phase', id, ids);
    const own = phases.find((phase) => phase.id === id);
    added.set(id, {
      writes: readGlobs(yaml, [...at, 'writes'], writes, files, own?.writes),
      reads: reads && readGlobs(yaml, [...at, 'reads'], reads, files, own?.reads),
      shell: readShell(yaml, [...at, 'shell'], shell, checkCommand),
      mcp,
      web,
    });
  }
  yaml.finish(written);

  const isFor = (one: Workflow, key: string): boolean => key === SETUP_COMMAND || Object.hasOwn(one.commands, key);
  const adapt = (one: Workflow): Workflow => ({
    ...one,
    commands: {
      ...defaults.get(one.commands),
      ...Object.fromEntries(Object.entries(commands).filter(([key]) => isFor(one, key))),
    },
    sandbox: written?.sandbox,
    uses: one.uses.map((use) => ({ ...use, settings: settings(use.name) })),
    phases: one.phases.map((phase) => withPermissions(phase, added.get(phase.id))),
  });
  return { workflow: finishWorkflow({ ...mapWorkflows(workflow, adapt), inputs }, extensions), warnings };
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
  const remedy = 'See the extension for its settings.';
  return validatorFor(settings)(value ?? {}).map((error) => ({ ...place, field: name, message: `${error}.`, remedy }));
}

/** The parts of `runthrough.yaml` that a command without a workflow needs, such as `prove`. */
export interface ProjectSettings {
  commands: Record<string, NamedCommand>;
  /** The value of the extension's key. */
  extension?: unknown;
}

/** Reads the settings from `runthrough.yaml`, or from `text`, an earlier version of it. Throws InvalidInput. */
export async function projectSettings(root: string, extension: ExtensionSpec, text?: string): Promise<ProjectSettings> {
  const yaml = text === undefined ? open(root) : new YamlFile(join(root, PROJECT_FILE), text);
  if (!yaml) return { commands: {} };
  const written = readProjectFile(yaml, [extension]);
  const value = lookUp<unknown>(written, extension.name);
  if (value !== undefined) yaml.problems.push(...(await settingsProblems(extension, value, root, yaml)));
  const commands = readCommands(yaml, written?.commands ?? {});
  for (const given of Object.keys(commands))
    if (given !== 'tests' && nearest(given, ['tests']))
      yaml.checkName(['commands', given], 'command', given, ['tests']);
  return yaml.finish({ commands, extension: value });
}

function readProjectFile(yaml: YamlFile, extensions: ExtensionSpec[]): WrittenProject | undefined {
  const listed = [yaml.raw(['extensions'])].flat().filter((key) => typeof key === 'string');
  const owned = [...SHIPPED_EXTENSIONS, ...extensions.map(({ name }) => name), ...listed];
  return yaml.read(projectSchema(Object.fromEntries(owned.map((key) => [key, z.unknown()]))));
}

function withPermissions(phase: Phase, more: Permissions | undefined): Phase {
  if (!more) return phase;
  // Exclusions reach the children when they are linked.
  const forChildren = { ...more, writes: more.writes.filter((glob) => !glob.startsWith('!')) };
  const widened = (child: Workflow): Workflow => ({
    ...child,
    phases: child.phases.map((one) => withPermissions(one, forChildren)),
  });
  return {
    ...withChildWorkflows(phase, widened),
    writes: [...phase.writes, ...more.writes],
    shell: phase.shell === true || more.shell === true || [...phase.shell, ...more.shell],
    reads: more.reads ? [...(phase.reads ?? []), ...more.reads] : phase.reads,
    mcp: more.mcp ? [...new Set([...(phase.mcp ?? []), ...more.mcp])] : phase.mcp,
    web: more.web ?? phase.web,
  };
}
