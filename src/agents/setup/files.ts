// Finds the files with which a project, or a person, sets agents up.

import { homedir } from 'node:os';
import { dirname, join, posix, resolve } from 'node:path';
import { parse } from 'yaml';
import { entryAt, readIfPresent, walk } from '../../base/fs/files.js';
import { INTERNAL_FOLDERS, PACKAGE_FOLDERS, realTarget, whyInternal, within } from '../../base/fs/paths.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import type { Project } from '../../checkout/project.js';
import { decode } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { withoutFrontMatter } from '../../input/markdown/front-matter.js';
import { proseLines } from '../../input/markdown/parse.js';
import type { Guard } from '../../runtime/guard/guard.js';

/** The files at a project's root that every agent gets. */
export const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];
/** Matches a file of rules. */
export const RULES = /^\.claude\/rules\/.*\.md$/;
/** Matches any file of a skill. */
export const SKILLS = /^\.(claude|agents|codex|pi)\/skills\/[^/]+\//;
/** Matches the instructions for a folder below the root. */
export const NESTED = /^(?!\.claude\/).+\/(CLAUDE|AGENTS)\.md$/;
/** Matches the definition of a subagent. */
export const SUBAGENTS = /^\.(claude|opencode)\/agents?\/.*\.md$|^\.codex\/agents\/.*\.toml$/;
/** The files that declare hooks, all in Claude Code's format. */
export const HOOK_FILES = ['.claude/settings.json', '.codex/hooks.json'];
/** Other settings, of which an agent gets the MCP servers, or the choice of a model. */
const SETTINGS = ['.mcp.json', '.codex/config.toml', '.pi/settings.json'];
/** Code that an agent program would load into itself, and settings that can name such code. */
export const NOT_LOADED = /^(\.pi\/extensions|\.opencode\/(plugin|tool)s?)\/[^/]+$|^opencode\.jsonc?$/;
/** Matches a prompt that a person starts by typing its name. */
export const COMMANDS = /^\.claude\/commands\/.*\.md$/;
/** As in Claude Code. */
const MAX_IMPORT_DEPTH = 5;

/** A text file of instructions. `path` differs from `name` if that is a link. `imports` are names of other such files. */
export interface InstructionFile {
  name: string;
  path: string;
  text: string;
  imports?: string[];
}

type Reader = (isWanted: (name: string) => boolean) => Promise<InstructionFile[]>;

/** Whether a file is for Runthrough to interpret, and not for an agent to read. */
export const isSettings = (name: string): boolean =>
  [...HOOK_FILES, ...SETTINGS].includes(name) || NOT_LOADED.test(name) || COMMANDS.test(name);

const isEntryPoint = (name: string): boolean =>
  INSTRUCTION_FILES.includes(name) ||
  isSettings(name) ||
  [RULES, SKILLS, NESTED, SUBAGENTS].some((pattern) => pattern.test(name));

/** What a text names with `@path`, outside code. */
function importsIn(text: string): string[] {
  const prose = proseLines(text)
    .join('\n')
    .replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/(?<=^|\s)@((?:\\ |\S)+)/g)].map(([, path = '']) =>
    path.replaceAll('\\ ', ' ').replace(/#.*|[.,;:)]+$/, ''),
  );
}

/** Reads some files, then those that they import, and so on. */
async function withImports(
  first: InstructionFile[],
  nameOf: (written: string, from: string) => string,
  read: (names: string[]) => Promise<InstructionFile[]> | InstructionFile[],
): Promise<InstructionFile[]> {
  const all: InstructionFile[] = [];
  for (let depth = 0, found = first; found.length > 0; depth++) {
    const mayImport = ({ name }: InstructionFile): boolean => depth < MAX_IMPORT_DEPTH && name.endsWith('.md');
    const own = found.map((file) => ({
      ...file,
      imports: mayImport(file) ? importsIn(file.text).map((written) => nameOf(written, file.path)) : [],
    }));
    all.push(...own);
    const wanted = own.flatMap(({ imports }) => imports).filter((name) => !all.some((file) => file.name === name));
    found = wanted.length > 0 ? await read([...new Set(wanted)]) : [];
  }
  return all;
}

async function collect(read: Reader): Promise<InstructionFile[]> {
  const nameOf = (written: string, from: string): string =>
    /^[~/]/.test(written) ? written : posix.join(from, '..', written);
  return withImports(await read(isEntryPoint), nameOf, (names) => read((name) => names.includes(name)));
}

function asFile(name: string, path: string, bytes?: Buffer): InstructionFile[] {
  const text = bytes && bytes.length <= LIMITS.documentBytes ? decode(bytes)?.trim() : undefined;
  return text ? [{ name, path, text }] : [];
}

/** A project's set-up from before the run began, so that an implementer cannot instruct its reviewers. */
export async function filesAtStart(guard: Guard): Promise<InstructionFile[]> {
  const { base } = guard.run.state;
  if (base) return committedInstructions(guard.project, base);
  const found = await instructionsOnDisk(guard.project.root);
  return guard.pinned('instructions', () => found);
}

function committedInstructions(project: Project, commit: string): Promise<InstructionFile[]> {
  return collect(async (isWanted) => {
    const named = await filesAtCommit(project, commit, isWanted);
    const paths = named.map(({ path, isLink, bytes }) => (isLink ? posix.join(path, '..', bytes.toString()) : path));
    const files = named.some(({ isLink }) => isLink)
      ? await filesAtCommit(project, commit, (path) => paths.includes(path))
      : named;
    return named.flatMap(({ path: name }, at) => {
      const file = files.find(({ path, isLink }) => path === paths[at] && !isLink);
      return file ? asFile(name, file.path, file.bytes) : [];
    });
  });
}

/** A project's set-up as a folder holds it. One file may be a link to another, but not to anything hidden or outside. */
export function instructionsOnDisk(root: string): Promise<InstructionFile[]> {
  const names = [...walk(root, (name) => ![...INTERNAL_FOLDERS, ...PACKAGE_FOLDERS].includes(name))];
  return collect(async (isWanted) =>
    names.filter(isWanted).flatMap((name) => {
      const file = realTarget(join(root, name));
      const path = within(root, file);
      return path && !whyInternal(path) && entryAt(file)?.isFile() ? asFile(name, path, readIfPresent(file)) : [];
    }),
  );
}

/** A person's own files, and the Markdown files in their folders. Nothing inside `project` counts, as an agent could write it. */
export function personalInstructions(places: string[], project: Project): Promise<InstructionFile[]> {
  const read = (names: string[]): InstructionFile[] =>
    names.flatMap((name) => {
      const file = entryAt(name) && realTarget(name);
      const isOutside = file && [project.root, project.home].every((root) => within(root, file) === undefined);
      return isOutside && entryAt(file)?.isFile() ? asFile(name, name, readIfPresent(file)) : [];
    });
  const names = places.flatMap((place) =>
    place.endsWith('/') ? [...walk(place)].flatMap((name) => (name.endsWith('.md') ? place + name : [])) : place,
  );
  const home = project.env.HOME ?? homedir();
  const nameOf = (written: string, from: string): string => resolve(dirname(from), written.replace(/^~(?=\/)/, home));
  return withImports(read(names), nameOf, read);
}

/** The person's `CLAUDE.local.md`, which is not committed, and so is in their own checkout alone. */
export function localInstructions({ home }: Project): InstructionFile[] {
  const name = 'CLAUDE.local.md';
  const own = entryAt(join(home, name))?.isFile() ? asFile(name, name, readIfPresent(join(home, name))) : [];
  return own.map((file) => ({ ...file, imports: importsIn(file.text).map((written) => posix.normalize(written)) }));
}

/** A description with a colon, or a bare glob, is not valid YAML, but agent programs accept it. */
export function frontMatterOf({ text }: InstructionFile): unknown {
  const block = text.slice(0, text.length - withoutFrontMatter(text).length).replace(/^(---|\.\.\.)\s*$/gm, '');
  const quoted = block.replace(
    /^(description|paths): (?![>|"'[])(.+?)\r?$/gm,
    (_, key, value) => `${key}: ${JSON.stringify(value)}`,
  );
  try {
    return parse(quoted, { logLevel: 'error' });
  } catch {
    return undefined;
  }
}
