import { readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { entryAt, listFolder } from '../../base/fs/files.js';
import { isWithin, PROJECT_FILE, realTarget, STATE_DIR, whyInternal, within } from '../../base/fs/paths.js';
import { isWord, maskerFor, type SecretMasker } from '../../base/text/secrets.js';
import { ignoredAmong } from '../../checkout/git/ignored.js';
import { type GitLayout, gitLayoutOf } from '../../checkout/git/layout.js';
import { userStateDir } from '../../checkout/git/worktree-folder.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import { LIMITS } from '../../input/limits.js';
import { CLAUDE_SETTINGS, type ClaudeSettings, readClaudeSettings } from '../../sandbox/deny-rules.js';
import { homeOf } from '../../sandbox/machine/facts.js';
import { DEFAULT_SANDBOX } from '../../workflow/sandbox.js';
import type { RunStorage } from '../run-storage.js';
import { pin, readPinned } from './pinned.js';
import { pinDirOf, type SandboxInput, sandboxSettingsOf } from './scope.js';

/** The files that hold a project's rules for agents, from its root. No phase's `writes` cover them. */
export const SETTINGS_FILES = [PROJECT_FILE, ...CLAUDE_SETTINGS];

const isEnvFile = (path: string): boolean => basename(path).startsWith('.env');

/** The rules on a project's files that the sandbox and the agent's file tools share. Paths are absolute. */
export class FileAccessRules {
  private knownSettings?: ClaudeSettings;
  private knownLayouts?: (GitLayout | undefined)[];

  constructor(
    private readonly scope: Pick<SandboxInput, 'root' | 'home' | 'stateDir' | 'pinDir' | 'settings'>,
    readonly env: NodeJS.ProcessEnv,
    private readonly pins = true,
  ) {}

  get layout(): GitLayout | undefined {
    return this.layouts[0];
  }

  /** The top of the checkout that the run works in, and of the main one. */
  get tops(): [top: string, mainTop: string] {
    const topOf = (root: string, layout?: GitLayout): string =>
      layout && !isWithin(layout.top, homeOf(this.env)) ? layout.top : root;
    return [topOf(this.scope.root, this.layouts[0]), topOf(this.scope.home, this.layouts[1])];
  }

  get claude(): ClaudeSettings {
    this.knownSettings ??= readClaudeSettings([this.scope.root, this.scope.home, ...this.tops], this.env);
    return this.knownSettings;
  }

  /** The settings' paths, with their links followed. One that an agent could have linked out of the checkout is left out. */
  opened(kind: 'read' | 'write'): string[] {
    return this.scope.settings[kind].flatMap((written) => {
      const path = this.absolute(written);
      const real = realTarget(path);
      return isWithin(this.scope.root, path) && !isWithin(this.scope.root, real) ? [] : real;
    });
  }

  isOpened(kind: 'read' | 'write', file: string): boolean {
    const folders = [...this.opened('write'), ...(kind === 'read' ? this.opened('read') : [])];
    return folders.some((folder) => isWithin(folder, file));
  }

  absolute(written: string): string {
    return /^~(\/|$)/.test(written) ? join(homeOf(this.env), written.slice(1)) : resolve(this.scope.root, written);
  }

  /** A path as the settings would give it. */
  portable(path: string): string {
    const [inProject, inHome] = [within(this.scope.root, path), within(homeOf(this.env), path)];
    return inProject === undefined ? (inHome === undefined ? path : join('~', inHome)) : inProject || '.';
  }

  /** Why nobody can open a path to an agent, if that is so. */
  whyClosed(file: string): string | undefined {
    const { root, stateDir } = this.scope;
    if (isWithin(stateDir, file)) return whyInternal(STATE_DIR);
    const internal = whyInternal(within(this.tops[0], file) ?? '');
    if (internal) return internal;
    if (this.layout && isWithin(this.layout.commonDir, file)) return whyInternal('.git');
    return !isWithin(root, file) && isWithin(realTarget(userStateDir(this.env)), file)
      ? "is another run's worktree"
      : undefined;
  }

  /** Why a file is hidden, unless the settings name it. */
  async whyHidden(file: string): Promise<string | undefined> {
    const rule = this.claude.read.find(({ matches }) => matches(file));
    const isNamed = (path: string): boolean => isWithin(path, file) && (rule ? rule.matches(path) : path === file);
    if (!rule && (await this.secretEnvFiles([file])).length === 0) return undefined;
    if ([...this.opened('read'), ...this.opened('write')].some(isNamed)) return undefined;
    return rule ? `is hidden by the deny rule ${rule.text}` : 'is an ignored .env file, which may hold secrets';
  }

  /** Those of the paths from a folder that are hidden. */
  async hiddenAmong(folder: string, paths: string[]): Promise<string[]> {
    const hidden: string[] = [];
    for (const path of paths) if (await this.whyHidden(join(folder, path))) hidden.push(path);
    return hidden;
  }

  whyUnwritable(file: string): string | undefined {
    const rule = this.claude.write.find(({ matches }) => matches(file));
    const isNamed = this.opened('write').some((path) => isWithin(path, file) && rule?.matches(path));
    return rule && !isNamed ? `is protected by the deny rule ${rule.text}` : undefined;
  }

  /** The ignored `.env*` files among these. Each stays secret for the whole run, even if an agent changes what git ignores. */
  async secretEnvFiles(files: string[]): Promise<string[]> {
    if (!files.some(isEnvFile)) return [];
    const [top] = this.tops;
    const candidates = files.flatMap(
      (file) => (isEnvFile(file) && !entryAt(file)?.isDirectory() && within(top, file)) || [],
    );
    if (candidates.length === 0) return [];
    const known = readPinned<string[]>(this.scope.pinDir, 'env-files') ?? [];
    // With no repository, only its name distinguishes a secret file from a template.
    const ignored = this.layout
      ? await ignoredAmong({ root: top, env: this.env }, candidates)
      : new Set(candidates.filter((path) => !/\.(example|sample|template|dist)$/.test(path)));
    const fresh = [...ignored].filter((path) => !known.includes(path) && entryAt(join(top, path)));
    if (this.pins && fresh.length > 0) pin(this.scope.pinDir, 'env-files', [...known, ...fresh]);
    return candidates.filter((path) => ignored.has(path) || known.includes(path)).map((path) => join(top, path));
  }

  /** Where the person's secrets are known from: the environment, Claude Code's settings, and the root's ignored `.env*` files. */
  async secretSources(): Promise<NodeJS.ProcessEnv[]> {
    const folders = [...new Set([this.scope.root, this.scope.home])];
    const files = await Promise.all(
      folders.map(async (root) => {
        const names = listFolder(root).flatMap((entry) => (entry.isFile() && isEnvFile(entry.name) ? entry.name : []));
        return [...(await ignoredAmong({ root, env: this.env }, names))].map((name) => join(root, name));
      }),
    );
    const fromFiles = files
      .flat()
      .filter((file) => (entryAt(file)?.size ?? 0) <= LIMITS.documentBytes)
      .map((file) => Object.entries(parseEnv(readFileSync(file, 'utf8'))).filter(([, value]) => !isWord(value ?? '')));
    return [this.env, ...this.claude.envs, ...fromFiles.map((entries) => Object.fromEntries(entries))];
  }

  private get layouts(): (GitLayout | undefined)[] {
    this.knownLayouts ??= [this.scope.root, this.scope.home].map((root) => gitLayoutOf(root, this.env));
    return this.knownLayouts;
  }
}

/** The rules for a run's files. With `pins: false` they write nothing, for use while a run is only looked at. */
export async function accessOf(run: Run, storage: RunStorage, { pins } = { pins: true }): Promise<FileAccessRules> {
  const { project } = storage;
  const { settings } = await sandboxSettingsOf(run, project);
  return new FileAccessRules({ ...project, pinDir: pinDirOf(run, storage), settings }, project.env, pins);
}

/** The sources of a project's secrets. What the sandbox opens has no bearing on them. */
export function secretSourcesOf(project: Project): Promise<NodeJS.ProcessEnv[]> {
  return new FileAccessRules({ ...project, settings: DEFAULT_SANDBOX }, project.env).secretSources();
}

/** Masks every secret that is known in a project. */
export async function maskerOf(project: Project): Promise<SecretMasker> {
  return maskerFor(...(await secretSourcesOf(project)));
}
