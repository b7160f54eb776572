import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, walk } from '../../base/fs/files.js';
import { matchesGlobs } from '../../checkout/write-scope.js';
import { decodeExactly, editBytes, losslessString } from '../../input/encoding.js';
import { mapping } from '../../input/fields.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import type { GuardRefusal } from '../../runtime/guard/guard.js';
import { accepted, type Result } from '../../runtime/result.js';
import { refusal, type ToolResult } from '../../runtime/tools/call.js';
import { type AgentWorkdir, applyEdit } from './guarded-folder.js';
import { move, remove } from './move-remove.js';
import { search } from './search.js';

const MAX_LINES = 2000;
const MAX_CHARACTERS = 60_000;
const MAX_IGNORED_FILES = 20_000;
const IGNORED = 'Files that git ignores count only if the glob begins with their folder, as in node_modules/NAME/**.';

interface FileTool {
  description: string;
  /** Set for a tool that Claude Code and Pi have their own version of. */
  basic?: boolean;
  /** Validates the arguments, and gives the function that runs the tool with them. */
  schema: z.ZodType<(folder: AgentWorkdir, signal: AbortSignal) => Promise<ToolResult>>;
}

function handler<Args>(
  schema: z.ZodType<Args>,
  run: (args: Args, folder: AgentWorkdir, signal: AbortSignal) => Promise<ToolResult>,
): FileTool['schema'] {
  return schema.transform((args) => (folder: AgentWorkdir, signal: AbortSignal) => run(args, folder, signal));
}

const nonEmpty = z.string().min(1, 'It cannot be empty.');
const path = nonEmpty.describe('Relative to the project root.');
const glob = nonEmpty.max(1000).optional().describe('Only paths that match, such as src/**/*.ts.');
const count = z.int().min(1).optional();
const flag = z.boolean().optional();

/** The tools that reach the project, each through the guard. */
export const FILE_TOOLS: Record<string, FileTool> = {
  list_files: {
    description: "Lists the project's files. Those that git ignores count only if the glob begins with their folder.",
    schema: handler(mapping({ glob }), async (args, folder) =>
      textResult(truncate(await readable(folder, args.glob), 'Give a narrower glob.') || `No file matches. ${IGNORED}`),
    ),
  },
  search: {
    description:
      "Finds the lines of the project's files that match a JavaScript regular expression. To search an installed package, begin the glob with its folder.",
    schema: handler(mapping({ pattern: nonEmpty, glob, ignore_case: flag }), async (args, folder) => {
      const pattern = new RegExp(args.pattern, args.ignore_case ? 'i' : '');
      const found = search(folder.cwd, await readable(folder, args.glob), pattern, MAX_LINES + 1);
      return textResult(truncate(found, 'Give a narrower pattern or glob.') || `No line matches. ${IGNORED}`);
    }),
  },
  remove: {
    description: 'Deletes a file or a folder that this phase may write.',
    schema: handler(mapping({ path }), async (args, folder) => toToolResult(folder, await remove(folder, args.path))),
  },
  move: {
    description: 'Moves or renames a file or a folder that this phase may write, and keeps file modes.',
    schema: handler(mapping({ from: path, to: path }), async ({ from, to }, folder) =>
      toToolResult(folder, await move(folder, from, to)),
    ),
  },
  read: {
    description: 'Returns the text of a file.',
    basic: true,
    schema: handler(mapping({ path, from_line: count, lines: count }), ({ path, from_line = 1, lines }, folder) =>
      withText(folder, path, (text) => {
        const wanted = text.split('\n').slice(from_line - 1, lines && from_line - 1 + lines);
        if (wanted.length === 0) return textResult('[The file ends before that line.]');
        return textResult(truncate(wanted, 'Give a later from_line for the rest.'));
      }),
    ),
  },
  write: {
    description: 'Creates or overwrites a file that this phase may write.',
    basic: true,
    schema: handler(mapping({ path, content: z.string() }), ({ path, content }, folder) =>
      afterWrite(folder.write(path, Buffer.from(content)), `Wrote ${path}.`),
    ),
  },
  edit: {
    description: 'Replaces an exact piece of text in a file that this phase may write.',
    basic: true,
    schema: handler(mapping({ path, old_text: nonEmpty, new_text: z.string(), everywhere: flag }), (args, folder) =>
      withText(folder, args.path, (before, bytes) => {
        const { path, old_text: from, new_text: to, everywhere } = args;
        const withLineEnds = (piece: string) => (before.includes('\r\n') ? piece.replace(/\r?\n/g, '\r\n') : piece);
        const text = applyEdit(before, { from: withLineEnds(from), to: withLineEnds(to), everywhere });
        const rule = 'old_text must occur in it, and only once unless everywhere is true';
        if (text === undefined) return refusal('not_found', `Cannot edit ${path}: ${rule}.`);
        if (/[^\0-\x7f]/.test(to) && decodeExactly(bytes) === undefined)
          return refusal('tool_failed', `Cannot edit ${path}: it is not UTF-8, so new_text must be ASCII.`);
        const edited = editBytes(bytes, () => text);
        return afterWrite(folder.write(path, edited), `Edited ${path}.`);
      }),
    ),
  },
  run: {
    description: 'Runs a command that this phase allows, in the project root, and returns the end of its output.',
    basic: true,
    schema: handler(mapping({ command: nonEmpty }), async ({ command }, folder, signal) => {
      const result = await folder.run(command, signal);
      if ('refused' in result) return toToolResult(folder, result);
      const ending = 'error' in result ? `It ${result.error}.` : `It exited with ${result.exit}.`;
      return textResult(`${result.output}\n${ending}`.trimStart());
    }),
  },
};

function textResult(text: string): ToolResult {
  return { ...accepted(), text };
}

function toToolResult(folder: AgentWorkdir, result: string | GuardRefusal): ToolResult {
  return typeof result === 'string' ? textResult(result) : refusal('not_allowed', folder.report(result));
}

async function afterWrite(writing: Promise<Result>, text: string): Promise<ToolResult> {
  const result = await writing;
  return { ...result, text: result.reasons.join('\n') || text };
}

function truncate(lines: string[], remedy: string): string {
  const text = lines.slice(0, MAX_LINES).join('\n').slice(0, MAX_CHARACTERS);
  const isWhole = lines.length <= MAX_LINES && text.length < MAX_CHARACTERS;
  return isWhole ? text : `${text}\n[Cut after ${text.split('\n').length} lines. ${remedy}]`;
}

async function readable(folder: AgentWorkdir, glob?: string): Promise<string[]> {
  const unignored = await folder.paths();
  const paths = (glob && (await inIgnoredFolder(folder, glob, unignored))) || unignored;
  const globs = glob && [glob.includes('/') ? glob.replace(/\/$/, '/**') : `**/${glob}`];
  const found: string[] = [];
  for (const one of paths) {
    const isWanted = (!globs || matchesGlobs(globs, one)) && entryAt(join(folder.cwd, one));
    if (isWanted && 'file' in (await folder.checkRead(one))) found.push(one);
  }
  return found;
}

/** The files of the folder that a glob begins with, if git ignores all of it. */
async function inIgnoredFolder(folder: AgentWorkdir, glob: string, unignored: string[]): Promise<string[] | undefined> {
  const [prefix = ''] = /^([^*?[{(!/]+\/)+/.exec(glob) ?? [];
  if (!prefix || prefix.split('/').includes('..') || unignored.some((path) => path.startsWith(prefix)))
    return undefined;
  const verdict = await folder.checkRead(prefix);
  const paths: string[] = [];
  for (const name of 'file' in verdict && entryAt(verdict.file)?.isDirectory() ? walk(verdict.file) : [])
    if (paths.push(prefix + name) > MAX_IGNORED_FILES)
      throw new RunthroughError(
        'usage',
        `${prefix} has over ${MAX_IGNORED_FILES} files. Begin the glob with a folder inside it.`,
      );
  return paths;
}

async function withText(
  folder: AgentWorkdir,
  path: string,
  use: (text: string, bytes: Buffer) => ToolResult | Promise<ToolResult>,
): Promise<ToolResult> {
  const verdict = await folder.checkRead(path);
  if ('refused' in verdict) return toToolResult(folder, verdict);
  const stats = entryAt(verdict.file);
  if (stats?.isDirectory()) return refusal('not_found', `Cannot read ${path}: it is a folder; use list_files.`);
  if (!stats?.isFile()) return refusal('not_found', `Cannot read ${path}: there is no such file.`);
  const bytes = stats.size <= LIMITS.artifactBytes ? readFileSync(verdict.file) : undefined;
  const text = bytes && losslessString(bytes);
  return bytes && text !== undefined
    ? use(text, bytes)
    : refusal('tool_failed', `Cannot read ${path}: it is not text, or is over ${megabytes(LIMITS.artifactBytes)}.`);
}
