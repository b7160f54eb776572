import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { entryAt } from '../../base/fs/files.js';
import { matchesGlobs } from '../../checkout/write-scope.js';
import { decodeExactly, editBytes, losslessString } from '../../input/encoding.js';
import { mapping } from '../../input/fields.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import type { AccessDenied } from '../../runtime/guard/guard.js';
import { accepted, type Result } from '../../runtime/result.js';
import { refusal, type ToolResult } from '../../runtime/tools/call.js';
import { applied, type FileAccess } from './guarded-folder.js';
import { move, remove } from './move-remove.js';
import { search } from './search.js';

const MOST_LINES = 2000;
const MOST_CHARACTERS = 60_000;

interface FileTool {
  description: string;
  /** Claude Code and Pi have their own. */
  basic?: boolean;
  /** Turns the arguments into the work. */
  schema: z.ZodType<(place: FileAccess, signal: AbortSignal) => ToolResult | Promise<ToolResult>>;
}

const filled = z.string().min(1, 'It cannot be empty.');
const path = filled.describe('From the project root.');
const glob = filled.max(1000).optional().describe('Only paths that match, such as src/**/*.ts.');
const count = z.int().min(1).optional();

/** The tools that reach the project, each through the guard. */
export const FILE_TOOLS: Record<string, FileTool> = {
  list_files: {
    description: "Lists the project's files, other than those that git ignores.",
    schema: mapping({ glob }).transform((args) => async (place: FileAccess) => {
      return said(cut(await readable(place, args.glob), 'Give a narrower glob.') || 'No file matches.');
    }),
  },
  search: {
    description: "Finds the lines of the project's files that match a JavaScript regular expression.",
    schema: mapping({ pattern: filled, glob, ignore_case: z.boolean().optional() }).transform(
      (args) => async (place: FileAccess) => {
        const pattern = new RegExp(args.pattern, args.ignore_case ? 'i' : '');
        const found = search(place.cwd, await readable(place, args.glob), pattern, MOST_LINES + 1);
        return said(cut(found, 'Give a narrower pattern or glob.') || 'No line matches.');
      },
    ),
  },
  remove: {
    description: 'Deletes a file or a folder that this phase may write.',
    schema: mapping({ path }).transform(
      (args) => async (place: FileAccess) => outcome(place, await remove(place, args.path)),
    ),
  },
  move: {
    description: 'Moves or renames a file or a folder that this phase may write, and keeps file modes.',
    schema: mapping({ from: path, to: path }).transform(
      (args) => async (place: FileAccess) => outcome(place, await move(place, args.from, args.to)),
    ),
  },
  read: {
    description: 'Returns the text of a file.',
    basic: true,
    schema: mapping({ path, from_line: count, lines: count }).transform(
      ({ path, from_line = 1, lines = Number.POSITIVE_INFINITY }) =>
        (place: FileAccess) =>
          withText(place, path, (text) => {
            const wanted = text.split('\n').slice(from_line - 1, from_line - 1 + lines);
            return said(
              wanted.length > 0
                ? cut(wanted, 'Give a later from_line for the rest.')
                : '[The file ends before that line.]',
            );
          }),
    ),
  },
  write: {
    description: 'Writes a file that this phase may write, in place of any that is there.',
    basic: true,
    schema: mapping({ path, content: z.string() }).transform(
      (args) => (place: FileAccess) => done(place.write(args.path, Buffer.from(args.content)), `Wrote ${args.path}.`),
    ),
  },
  edit: {
    description: 'Replaces one exact piece of a file that this phase may write.',
    basic: true,
    schema: mapping({
      path,
      old_text: filled,
      new_text: z.string(),
      everywhere: z.boolean().optional(),
    }).transform(
      ({ path, old_text: from, new_text: to, everywhere }) =>
        (place: FileAccess) =>
          withText(place, path, (before, bytes) => {
            const spelt = (piece: string): string =>
              before.includes('\r\n') ? piece.replace(/\r?\n/g, '\r\n') : piece;
            const text = applied(before, { from: spelt(from), to: spelt(to), everywhere });
            if (text === undefined)
              return refusal(
                'not_found',
                `Cannot edit ${path}: old_text must occur in it, and only once unless everywhere is true.`,
              );
            if (/[^\0-\x7f]/.test(to) && decodeExactly(bytes) === undefined)
              return refusal('tool_failed', `Cannot edit ${path}: it is not UTF-8, so new_text must be ASCII.`);
            return done(
              place.write(
                path,
                editBytes(bytes, () => text),
              ),
              `Edited ${path}.`,
            );
          }),
    ),
  },
  run: {
    description: 'Runs a command that this phase allows, in the project root, and returns the end of its output.',
    basic: true,
    schema: mapping({ command: filled }).transform((args) => async (place: FileAccess, signal: AbortSignal) => {
      const result = await place.run(args.command, signal);
      if ('refused' in result) return outcome(place, result);
      const ending = 'error' in result ? `It ${result.error}.` : `It exited with ${result.exit}.`;
      return said(`${result.output}\n${ending}`.trimStart());
    }),
  },
};

function said(text: string): ToolResult {
  return { ...accepted(), text };
}

function outcome(place: FileAccess, result: string | AccessDenied): ToolResult {
  return typeof result === 'string' ? said(result) : refusal('not_allowed', place.report(result));
}

async function done(writing: Promise<Result>, text: string): Promise<ToolResult> {
  const result = await writing;
  return { ...result, text: result.reasons.join('\n') || text };
}

function cut(lines: string[], remedy: string): string {
  const text = lines.slice(0, MOST_LINES).join('\n').slice(0, MOST_CHARACTERS);
  const isWhole = lines.length <= MOST_LINES && text.length < MOST_CHARACTERS;
  return isWhole ? text : `${text}\n[Cut after ${text.split('\n').length} lines. ${remedy}]`;
}

async function readable(place: FileAccess, glob?: string): Promise<string[]> {
  const paths = await place.paths();
  const globs = glob && [glob.includes('/') ? glob.replace(/\/$/, '/**') : `**/${glob}`];
  const found: string[] = [];
  for (const one of paths) {
    const isWanted = (!globs || matchesGlobs(globs, one)) && entryAt(join(place.cwd, one));
    if (isWanted && 'file' in (await place.checkRead(one))) found.push(one);
  }
  return found;
}

async function withText(
  place: FileAccess,
  path: string,
  use: (text: string, bytes: Buffer) => ToolResult | Promise<ToolResult>,
): Promise<ToolResult> {
  const ruling = await place.checkRead(path);
  if ('refused' in ruling) return outcome(place, ruling);
  const stats = entryAt(ruling.file);
  if (!stats?.isFile())
    return refusal(
      'not_found',
      `Cannot read ${path}: ${stats?.isDirectory() ? 'it is a folder; use list_files' : 'there is no such file'}.`,
    );
  const bytes = stats.size <= LIMITS.artifactBytes ? readFileSync(ruling.file) : undefined;
  const text = bytes && losslessString(bytes);
  return bytes && text !== undefined
    ? use(text, bytes)
    : refusal('tool_failed', `Cannot read ${path}: it is not text, or is over ${megabytes(LIMITS.artifactBytes)}.`);
}
