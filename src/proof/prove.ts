import { join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { CALLBACK, checkOptions, LIST } from '../base/check-arguments.js';
import { RunthroughError } from '../base/errors.js';
import { entryAt, readIfFile } from '../base/fs/files.js';
import { findUp, PROJECT_FILE, projectRoot, realTarget, within, worktreeAround } from '../base/fs/paths.js';
import { GitRepository } from '../checkout/git/repository.js';
import { WorkingFiles } from '../checkout/git/working-files.js';
import { InvalidInput } from '../input/problems.js';
import { projectScope } from '../runtime/guard/scope.js';
import { LOG_HEADER } from '../runtime/views/execution-log.js';
import { type ProjectSettings, projectSettings } from '../workflow/load/project-file.js';
import { commandOf, EXECUTION_LOG, type NamedCommand } from '../workflow/workflow.js';
import type { TreeFiles } from './change/tree-files.js';
import { baseOf } from './default-base.js';
import { impliedTests } from './environment/implied-tests.js';
import type { ProofCommands, ProofInput } from './job.js';
import { proveChange } from './prove-change.js';
import { type ProofSettings, SETTINGS_SCHEMA } from './settings.js';
import { ProofSession, withWorkingTree } from './suite/session.js';
import type { Proof, ProofFinding } from './types.js';

/** The options of `prove`. */
export interface ProveOptions {
  /** A folder of the project. Default: the current one. */
  root?: string;
  /** Default: the merge base with the default branch. */
  base?: string;
  /** The program and its arguments. Default: `commands.tests`, or else what the project's files imply. */
  command?: string[];
  /** Behaviour is meant to stay the same, so no test has to fail first. */
  refactor?: boolean;
  /** Whether to try mutants. Default: true. */
  mutants?: boolean;
  mutantSeconds?: number;
  /** From 0 to 1. If fewer of the mutants are killed, the change needs review. */
  minScore?: number;
  /** In seconds, for one run of the tests. */
  timeout?: number;
  /** For git and for commands. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** Called as each step begins. */
  onProgress?(step: string): void;
}

const EXTENSION = { name: 'proof', settings: SETTINGS_SCHEMA };

/** Finds out whether the working tree's change is really tested. It writes nothing to the repository. */
export async function prove(options: ProveOptions = {}): Promise<Proof> {
  const job = await jobFor(options);
  const { passing: _, ...proof } = await withWorkingTree(job, (repository, tree) =>
    ProofSession.with(job, repository, tree, proveChange),
  );
  return proof;
}

/** Checks the options, and gathers what a proof outside a run needs from the project. */
export async function jobFor(options: ProveOptions): Promise<ProofInput> {
  checkOptions(options, {
    ...{ root: z.string(), base: z.string(), command: LIST, refactor: z.boolean(), mutants: z.boolean() },
    ...{
      mutantSeconds: z.unknown(),
      minScore: z.unknown(),
      timeout: z.unknown(),
      env: z.unknown(),
      onProgress: CALLBACK,
    },
  } as const);
  const { env = process.env, mutants = true, minScore } = options;
  const folder = realTarget(options.root ?? '.');
  const root = worktreeAround(folder) ? (findUp(folder, [PROJECT_FILE, '.git']) ?? folder) : projectRoot(folder);
  const near = await GitRepository.at(root, env);
  if (!near)
    throw new RunthroughError(
      'usage',
      `${folder} is not in a git repository. A proof compares the files with a commit, so run "git init" and commit the project as it was before the change.`,
    );
  if (!mutants && minScore !== undefined)
    throw new RunthroughError('usage', 'A lowest score needs mutants. Leave out --min-score or --no-mutants.');
  const repository = await GitRepository.open(near.layout, near.root, env);
  const base = await baseOf(repository, options.base, env);
  const project = await projectSettings(root, EXTENSION);
  const own: ProofSettings = Object(project.extension ?? {});
  const files = await WorkingFiles.scan(repository);
  const artifacts = await artifactsFolders(files, base);
  const inner = within(repository.root, root) || '.';
  return {
    ...{ files, base, env, variables: {}, isRefactor: options.refactor ?? false, onProgress: options.onProgress },
    commandsIn: commandFinder(options, repository, folder, root, project),
    checkSettings: async (old) => changedSettings(await committedSettings(old, inner, root), project, inner, options),
    settings: {
      ...own,
      mutant_seconds: mutants ? (options.mutantSeconds ?? own.mutant_seconds) : 0,
      min_score: minScore ?? own.min_score,
    },
    scope: await projectScope(root, EXTENSION.name),
    isExcluded: (path) => artifacts.some((one) => path.startsWith(one)),
  };
}

/** The old tests run with the old `runthrough.yaml`'s command, since a change can edit that too. */
function commandFinder(
  options: ProveOptions,
  { root: top, env }: GitRepository,
  folder: string,
  root: string,
  project: ProjectSettings,
): ProofInput['commandsIn'] {
  const [from, inner] = [within(top, folder) || '.', within(top, root) || '.'];
  const inProject = (command?: NamedCommand): NamedCommand | undefined =>
    command && { ...command, cwd: posix.join(inner, command.cwd) };
  let latest: NamedCommand | undefined;
  return async (files, side): Promise<ProofCommands> => {
    const committed = side === 'old' ? await committedSettings(files, inner, root) : undefined;
    const commands = { ...project.commands, ...committed?.commands };
    const given = options.command?.length ? commandOf(options.command, from) : inProject(commands.tests);
    const tests = given ?? (await impliedAbove(files, top, from, inner, env)) ?? latest;
    if (!tests)
      throw new RunthroughError(
        'usage',
        `There is no test command: no test script in package.json, and no go.mod, Cargo.toml or Python project. Give one after "--", or set commands.tests in ${PROJECT_FILE}.`,
      );
    latest ??= tests;
    return { tests: { ...tests, timeout: options.timeout ?? tests.timeout }, setup: inProject(commands.setup) };
  };
}

async function committedSettings(files: TreeFiles, inner: string, root: string): Promise<ProjectSettings> {
  const text = (await files.text(posix.join(inner, PROJECT_FILE))) ?? '';
  return projectSettings(root, { name: EXTENSION.name }, text).catch((error) =>
    error instanceof InvalidInput ? { commands: {} } : Promise.reject(error),
  );
}

/** A change could otherwise call its own code a test, or narrow the command for the old tests too. */
function changedSettings(
  old: ProjectSettings,
  present: ProjectSettings,
  inner: string,
  { command }: ProveOptions,
): ProofFinding[] {
  const decisive = ({ commands, extension }: ProjectSettings): Record<string, unknown> => ({
    'commands.tests': command?.length ? undefined : commands.tests && { ...commands.tests, timeout: 0 },
    'commands.setup': commands.setup,
    proof: { ...Object(extension), mutant_seconds: 0 },
  });
  const [was, is] = [decisive(old), decisive(present)];
  const keys = Object.keys(is).filter((key) => !isDeepStrictEqual(was[key], is[key]));
  const message = `This change sets how it is proved itself (${keys.join(', ')}). If that is meant, commit the setting to the default branch first.`;
  return keys.length > 0 ? [{ kind: 'settings_changed', message, file: posix.join(inner, PROJECT_FILE) }] : [];
}

/** The folders that hold a run's log. A log that is planted in a committed folder does not hide that folder. */
async function artifactsFolders(files: WorkingFiles, base: string): Promise<string[]> {
  const { repository } = files;
  const hasHeader = (path: string) =>
    readIfFile(join(repository.root, path))?.toString().startsWith(LOG_HEADER.slice(0, 60));
  const logs = files.named([EXECUTION_LOG]).filter((path) => path.includes('/') && hasHeader(path));
  const folders = logs.map((path) => `${posix.dirname(path)}/`);
  if (folders.length === 0) return [];
  const listed = await repository.git(['--literal-pathspecs', 'ls-tree', '-z', '--name-only', base, '--', ...folders]);
  const committed = listed.split('\0');
  return folders.filter(
    (folder) => committed.includes(folder + EXECUTION_LOG) || !committed.some((path) => path.startsWith(folder)),
  );
}

/** The test command that the folder `from` implies, or else the nearest folder above it, up to `last`. */
async function impliedAbove(
  files: TreeFiles,
  top: string,
  from: string,
  last: string,
  env: NodeJS.ProcessEnv,
): Promise<NamedCommand | undefined> {
  const isOnDisk = (name: string): boolean => /venv$|^src$/.test(name) && entryAt(join(top, from, name)) !== undefined;
  const folder = {
    has: (name: string) => files.has(posix.join(from, name)) || isOnDisk(name),
    text: (name: string) => files.text(posix.join(from, name)),
  };
  const isLast = from === last || from === '.';
  const hasPythonTests = isLast && files.matching(/(^|\/)(test_[^/]*|[^/]*_test)\.py$/).length > 0;
  const tests = await impliedTests(folder, env, hasPythonTests);
  if (tests) return { ...tests, cwd: from };
  return isLast ? undefined : impliedAbove(files, top, posix.dirname(from), last, env);
}
