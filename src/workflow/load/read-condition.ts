import { messageOf } from '../../base/errors.js';
import type { ValuePath } from '../../input/zod-issues.js';
import type { Condition } from '../condition.js';
import type { ConditionSpec } from '../extension-spec.js';
import { choicesOf, type InputDeclaration, parseInput } from '../inputs.js';
import { lookUp } from '../workflow.js';
import type { NameChecker } from './names.js';
import type { WrittenCondition } from './schema.js';

/** What a condition may refer to: the workflow's declarations, and its extensions' conditions in `specs`. */
export interface ConditionScope {
  names: NameChecker;
  specs: Map<string, ConditionSpec>;
  inputs: Record<string, InputDeclaration>;
  /** Returns the errors of a value against a JSON Schema. */
  validate(schema: unknown, value: unknown): string[];
}

const INVALID: Condition = { kind: 'any', of: [] };

/** A written condition as a typed one, with each name in it checked. */
export function readCondition(scope: ConditionScope, base: ValuePath, written: WrittenCondition): Condition {
  const { names } = scope;
  const [key, ...more] = Object.keys(written);
  if (key === undefined || more.length > 0) {
    const { line } = names.yaml.place(base);
    const reported = key === undefined && names.yaml.problems.some((problem) => problem.line === line);
    const remedy = 'Give each condition a list item of its own, or join them with "all" or "any".';
    if (!reported) names.yaml.report(base, 'a condition has exactly one key.', remedy);
    return INVALID;
  }
  const at = [...base, key];
  const spec = scope.specs.get(key);
  if (spec) return readAdded(scope, at, key, spec, Reflect.get(written, key));

  const parts = written.any ?? written.all;
  if (parts) {
    const of = parts.map((part, index) => readCondition(scope, [...at, index], part));
    return { kind: written.any ? 'any' : 'all', of };
  }
  if (written.not) return { kind: 'not', of: readCondition(scope, at, written.not) };

  const [first = '', ...rest]: string[] = [Reflect.get(written, key)].flat();
  const [second = ''] = rest;
  const file = (): string => names.artifact(at, first).path;
  switch (key) {
    case 'file_exists':
    case 'file_has_checkboxes':
    case 'checkboxes_done':
      return { kind: key, file: file() };
    case 'file_has_sections':
      return { kind: key, file: file(), headings: rest };
    case 'file_contains':
      return { kind: key, file: file(), text: second };
    case 'file_validates':
      return { kind: key, file: file(), schema: names.refer(at, 'schema', second) };
    case 'field_equals':
      if (second.split('.').includes(''))
        names.yaml.report(at, `"${second}" names no field.`, 'Join the keys with dots, as in "summary.verdict".');
      return { kind: key, file: file(), field: second, value: rest[1] };
    case 'input':
      return readInputCondition(scope, at, first, rest[0] ?? 'true');
    case 'file_confirmed':
      return { kind: key, file: file(), type: names.refer(at, 'decision type', second) };
    case 'command_succeeds':
      return { kind: key, command: names.refer(at, 'command', first) };
    case 'phase_skipped':
      names.phase(at, first);
      return { kind: key, phase: first };
    case 'tier':
      return { kind: key, tier: names.refer(at, 'tier', first) };
    default:
      return { kind: 'decision_exists', type: names.refer(at, 'decision type', first), subject: rest[0] };
  }
}

/** The explorer tries every value of such an input, so it must have only a few. */
function readInputCondition({ names, inputs }: ConditionScope, at: ValuePath, name: string, given: string): Condition {
  const input = lookUp(inputs, names.refer(at, 'input', name));
  if (!input) return INVALID;
  const parsed = parseInput(input, given);
  if (!choicesOf(input))
    names.yaml.report(at, `the input "${name}" can have any value.`, 'List its "values", or make it a boolean.');
  else if ('value' in parsed) return { kind: 'input', name, value: parsed.value };
  else
    names.yaml.report(at, `the input "${name}" is never "${given}".`, `Write [${name}, VALUE], with ${parsed.takes}.`);
  return INVALID;
}

/** Reads a condition that an extension adds. */
function readAdded(scope: ConditionScope, at: ValuePath, name: string, spec: ConditionSpec, args: unknown): Condition {
  const { names } = scope;
  try {
    const errors = spec.args === undefined ? [] : scope.validate(spec.args, args);
    if (errors.length > 0) throw new Error(errors.join('; '));
    const { files = [], optional = [], decisions = [], commands } = spec.reads(args);
    const reads = {
      files: [...files, ...optional].map((file) => names.artifact(at, file).path),
      ...(optional.length > 0 && { optional: optional.map((file) => names.artifact(at, file).path) }),
      decisions: decisions.map((type) => names.refer(at, 'decision type', type)),
      ...(commands && { commands: commands.map((command) => names.refer(at, 'command', command)) }),
    };
    return { kind: 'extension', name, args, words: String(spec.describe(args)), reads };
  } catch (error) {
    names.yaml.report(at, `${name} does not take this value: ${messageOf(error)}.`, 'See the extension for its form.');
    return INVALID;
  }
}
