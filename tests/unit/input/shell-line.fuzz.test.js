import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseShellLine, shellLine } from '../../../src/input/shell-line.ts';
import { fuzzing, textOf } from '../../support/fuzz.js';
import { project } from '../../support/project.js';

const OPERATORS = [' && f ', ' | f ', '; f ', '\nf ', ' 2>&1', '\\\n'];
const lines = textOf(
  [...OPERATORS, ...OPERATORS, ...'ab2  \t\'"\\$`*#~!=é;&<>({', "''", "'x; y'", '"a\\"\n"', '"\\$"'],
  8,
).map((rest) => `f ${rest}`);

test('what it accepts it also accepts once quoted anew, as the same commands', () => {
  const property = fc.property(lines, (line) => {
    const commands = parseShellLine(line);
    if (Array.isArray(commands)) expect(parseShellLine(shellLine(commands))).toEqual(commands);
    else expect(commands.uses).toMatch(/\w/);
  });
  fc.assert(property, fuzzing(3000));
});

test('bash runs the commands that it found in a line, and no other', () => {
  const accepted = fc
    .sample(lines, fuzzing(3000))
    .map((line) => [line.trim(), parseShellLine(line)])
    .filter(([, commands]) => Array.isArray(commands) && commands.every(({ words }) => words[0] === 'f'));
  expect(accepted.filter(([, commands]) => commands.length > 1).length).toBeGreaterThan(100);
  // Each call is reported in one write, since those of a pipeline run at once.
  const script = `f() { local IFS=$'\\x1e'; printf '%q\\n' "$n$IFS$#$IFS$*" >&3; }
    exec 3>&1; n=0; while IFS= read -r -d '' line; do eval "$line"; n=$((n + 1)); done`;
  const place = project();
  const bash = (text, input) =>
    spawnSync('bash', ['-c', `PATH=; ${text}`], { cwd: place.root, input, encoding: 'utf8', maxBuffer: 2 ** 30 });
  const run = (all) => bash(script, all.map((line) => `${line}\0`).join(''));
  const written = run(accepted.map(([line]) => line));
  const oneByOne = run(accepted.map(([, all]) => all.map(({ words }) => shellLine([{ words }])).join('\n')));
  expect(written.stdout.split('\n').sort()).toEqual(oneByOne.stdout.split('\n').sort());
  expect(written.stdout.split('\n')).toHaveLength(accepted.flatMap(([, commands]) => commands).length + 1);
  expect([written.stderr, readdirSync(place.root)]).toEqual(['', []]);
});
