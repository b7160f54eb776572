// Reads a workflow's `inputs`, and checks each place where a placeholder is written.
import { basename } from 'node:path';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { type InputDeclaration, type InputValue, inputVariable, PLACEHOLDER, parseInput } from '../inputs.js';
import type { NamedCommand } from '../workflow.js';
import type { WrittenWorkflow } from './schema.js';

const INPUT_NAME = /^[a-z][a-z0-9_-]*$/;
/** The paths of the values in which an input is replaced. */
const REPLACED =
  /^(commands\.|phases\.\d+\.(prompt$|for_each\.inputs\.|parallel\..*\.inputs\.)|inputs\..*\.description$)/;
/** A flag whose argument is run as code, as in `sh -c` and `node -e`. */
const CODE_FLAG = /^(-[a-z]*[ce]|-p|--(eval|print|call|command|exec|shell-mode))(=|$)/i;
/** Programs whose first operand is a program, a script or code. */
const RUNS_OPERAND =
  /^(env|xargs|sudo|doas|nice|nohup|timeout|time|exec|command|stdbuf|setsid|npx|bunx|uvx|(ba|da|z|k|fi)?sh|node|deno|bun|python[\d.]*|ruby|perl|php|[gm]?awk|sed)$/;
/** Programs that join their arguments, and hand them to a shell. */
const JOINS_ARGUMENTS = ['ssh', 'watch', 'su', 'eval', 'concurrently', 'parallel', 'cmd', 'powershell', 'pwsh'];

/** Each declaration, with its default and its values in its own type. */
export function readInputs(yaml: YamlFile, written: WrittenWorkflow['inputs']): Record<string, InputDeclaration> {
  const entries = Object.entries(written).map(([name, { type, description, ...given }]): [string, InputDeclaration] => {
    const at = ['inputs', name];
    if (!INPUT_NAME.test(name))
      yaml.report(at, `"${name}" cannot name an input.`, 'Use small letters, digits, "_" and "-".');
    const values = given.values?.flatMap(
      (value, index) => readValue(yaml, [...at, 'values', index], { type }, value) ?? [],
    );
    const value =
      given.default === undefined ? undefined : readValue(yaml, [...at, 'default'], { type, values }, given.default);
    return [name, { type, default: value, values, description }];
  });
  return Object.fromEntries(entries);
}

/** A written value in an input's type, or undefined after reporting that it does not fit. */
export function readValue(
  yaml: YamlFile,
  at: ValuePath,
  input: InputDeclaration,
  given: string,
): InputValue | undefined {
  const parsed = parseInput(input, given);
  if ('value' in parsed) return parsed.value;
  return void yaml.report(at, `"${given.slice(0, 80)}" does not fit the input.`, `Give ${parsed.takes}.`);
}

/** Reports each `{inputs.NAME}` in a text that names no input. */
export function checkPlaceholders(yaml: YamlFile, inputs: string[], at: ValuePath, text: string): void {
  for (const [, source, name = ''] of text.matchAll(PLACEHOLDER))
    if (source === 'inputs') yaml.checkName(at, 'input', name, inputs, 'Or declare it under "inputs".');
  for (const [whole, name = ''] of text.matchAll(/\{(?:input\.| +inputs\.)([\w-]+) *\}/g))
    if (inputs.includes(name)) yaml.report(at, `${whole} is not replaced.`, `Write {inputs.${name}}.`);
}

/** Reports each placeholder that is written where it would stay as it is. */
export function checkMisplaced(yaml: YamlFile, at: ValuePath = []): void {
  const value = yaml.raw(at);
  if (typeof value === 'string' && value.includes('{inputs.') && !REPLACED.test(at.join('.'))) {
    const remedy =
      'Use it in a prompt, instructions, a command or a child\'s inputs. A condition reads one with "input".';
    yaml.report(at, 'an input is not replaced here.', remedy);
  }
  if (typeof value !== 'object' || value === null) return;
  for (const key of Object.keys(value)) checkMisplaced(yaml, [...at, Array.isArray(value) ? Number(key) : key]);
}

/** Whether the word after these would be run: only options and settings lie between it and a flag or program that runs one. */
function isFirstOperandOfCode(before: string[]): boolean {
  const isSetting = (word: string, index: number): boolean =>
    /^[-+]|^\w+=|^[\d.]+[smhd]?$/.test(word) || /^[-+]\w*o$/i.test(before[index - 1] ?? '');
  const last = before.findLastIndex((word, index) => !isSetting(word, index));
  // In `sh -c SCRIPT sh VALUE`, the second `sh` is only the script's name.
  const isProgram = RUNS_OPERAND.test(basename(before[last] ?? '')) && before[last - 2] !== '-c';
  return isProgram || before.slice(last + 1).some((word) => CODE_FLAG.test(word));
}

/** An input may be a whole argument, or the value of a long option. Anywhere else, it could be run as code. */
export function checkCommandInputs(
  yaml: YamlFile,
  inputs: string[],
  name: string,
  { argv, cwd, env }: NamedCommand,
): void {
  const at = ['commands', name];
  for (const text of [...argv, ...Object.values(env)]) checkPlaceholders(yaml, inputs, at, text);
  const joins = argv.findIndex((word) => JOINS_ARGUMENTS.includes(basename(word)));
  const argument = argv.find((word, index) => {
    if (!word.includes('{inputs.')) return false;
    const isWhole = /^(--[\w-]+=)?\{inputs\.[^{}]+\}$/.test(word);
    const isCode = CODE_FLAG.test(word) || (!word.startsWith('--') && isFirstOperandOfCode(argv.slice(0, index)));
    return index === 0 || !isWhole || isCode || (joins !== -1 && joins < index);
  });
  if (cwd.includes('{inputs.')) yaml.report(at, 'an input is not replaced in "cwd".', 'Give it as an argument.');
  if (argument === undefined) return;
  const variable = inputVariable(/\{inputs\.([^{}]*)/.exec(argument)?.[1] ?? '');
  const remedy = `Give the input as a whole argument that is not a program or a script, or as "--option={inputs.NAME}" in place of a flag such as -c or -e. A script can read "$${variable}".`;
  yaml.report(at, `in "${argument.slice(0, 80)}", an input's value could be run as code.`, remedy);
}
