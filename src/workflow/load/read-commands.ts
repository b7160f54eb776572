import * as z from 'zod';
import { filledText, mapping, named, numeric, text } from '../../input/fields.js';
import { parsePrefix } from '../../input/shell-line.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { type AllowedPrefix, commandOf, type NamedCommand } from '../workflow.js';
import { readPath } from './read-paths.js';

const DAY_SECONDS = 86_400;
const argument = text.pipe(z.string().refine((value) => !value.includes('\0'), 'Remove the NUL character.'));
const argv = z
  .array(argument)
  .min(1, 'Name the program, then its arguments: [npm, test].')
  .refine(([program]) => program !== '', 'Name the program first: [npm, test].');
const seconds = `Give a number of seconds, above 0 and at most ${DAY_SECONDS}.`;

/** The key `commands` of `workflow.yaml` and `runthrough.yaml`. */
export const commandsSchema = named(
  z.union([
    argv,
    mapping({
      argv: argv.describe('The program and its arguments. No shell reads them.'),
      timeout: numeric(z.number().positive(seconds).max(DAY_SECONDS, seconds))
        .optional()
        .describe('In seconds. Default 600.'),
      cwd: filledText.optional().describe('A folder, from the project root.'),
      env: z.record(z.string().regex(/^[^=\0]+$/, 'Use a name without "=".'), argument).optional(),
    }),
  ]),
);

/** The commands with their defaults filled in. A `cwd` outside the project is reported. */
export function readCommands(yaml: YamlFile, written: z.output<typeof commandsSchema>): Record<string, NamedCommand> {
  const entries = Object.entries(written).map(([name, command]): [string, NamedCommand] => {
    const { argv, cwd, env, timeout } = Array.isArray(command) ? { argv: command } : command;
    return [name, commandOf(argv, cwd && readPath(yaml, ['commands', name, 'cwd'], cwd, 'project'), env, timeout)];
  });
  return Object.fromEntries(entries);
}

/** Splits a phase's `shell` prefixes into words. `checkName` is called for each `{command: name}`. */
export function readShell(
  yaml: YamlFile,
  at: ValuePath,
  written: (string | { command: string })[] | true,
  checkName: (at: ValuePath, command: string) => void,
): AllowedPrefix[] | true {
  if (written === true) return true;
  return written.map((prefix, index) => {
    if (typeof prefix !== 'string') {
      checkName([...at, index, 'command'], prefix.command);
      return prefix;
    }
    const words = parsePrefix(prefix);
    if (words) return words;
    const remedy = 'Give the first words of one command, such as "git diff". Any arguments may follow them.';
    yaml.report([...at, index], `"${prefix.slice(0, 80)}" is not a command prefix.`, remedy);
    return [];
  });
}
