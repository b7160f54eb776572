import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkShellCommand } from '../../../src/agents/tools/shell-policy.ts';
import { parseShellLine, shellLine } from '../../../src/input/shell-line.ts';

const rule = (line) => checkShellCommand(line, [['npm', 'test'], ['git', 'diff'], ['head']]);

test.each([
  ['npm test', "'npm' 'test'"],
  ['npm te\\\nst \\\n a', "'npm' 'test' 'a'"],
  ['  npm   "test" -- a\\ b;', "'npm' 'test' '--' 'a b'"],
  ['npm test 2>&1 | head -5 && git diff HEAD~1', "'npm' 'test' 2>&1 | 'head' '-5' && 'git' 'diff' 'HEAD~1'"],
  ["git diff -- '$(x) > *'\n\nhead a", "'git' 'diff' '--' '$(x) > *' ; 'head' 'a'"],
])('%j is allowed', (line, quoted) => expect(rule(line)).toEqual({ line: quoted }));

test.each([
  ...['npm', 'npm tester', 'npm "test x"', 'A=1 npm test', 'env npm test', './npm test', 'git -c a=b diff'].map(
    (line) => [line, 'does not begin'],
  ),
  ...[';', '&&', '||', '|', '\n'].map((operator) => [`npm test ${operator} rm x`, '"rm x" does not begin']),
  ...['$(rm x)', '`rm x`', '"$(rm x)"', '"`rm x`"', '$HOME', "$'\\x41'"].map((word) => [
    `npm test ${word}`,
    'substitution',
  ]),
  ...['> x', '>> x', '2> x', '< x', '<(rm x)', '<<EOF', '2>&1>x', '>&2', '2>&12'].map((word) => [
    `npm test ${word}`,
    'redirection',
  ]),
  ...['*', '?', '[a]', '{a,b}', '~/x', 'a=~', '# x'].map((word) => [`npm test ${word}`, 'would expand']),
  ['npm test & rm x', 'background'],
  ['npm test |& head', 'background'],
  ['(npm test)', 'subshell'],
  ["npm test 'x", 'not closed'],
  ['npm test &&', 'empty command'],
  ['', 'empty command'],
  ['npm test\r\nrm x', 'unusual character'],
  ['npm test \0', 'NUL'],
  [`npm test ${'a'.repeat(100_000)}`, 'more than'],
])('refusal %#', (line, why) => expect(rule(line).refused, line.slice(0, 80)).toContain(why));

test('whatever it parses, bash reads as the same words, and so does sh once it is requoted', () => {
  const piece = fc.constantFrom(
    ...'ab  \'"\\$`*~#!=é;|&>(\t'.split(''),
    "''",
    '""',
    "'x y'",
    '"x\\"y"',
    '"\\a"',
    '\\ ',
  );
  const lines = fc
    .sample(fc.array(piece, { maxLength: 8 }), { seed: 1, numRuns: 3000 })
    .map((pieces) => `printf '[%s]' x ${pieces.join('')}`.trim())
    .map((line) => [line, parseShellLine(line)])
    .filter(([, commands]) => commands.length === 1);
  expect(lines.length).toBeGreaterThan(500);
  const output = (shell, script) =>
    execFileSync(shell, { input: script.join('\necho\n'), encoding: 'utf8' }).split('\n');
  const expected = lines.map(([, [{ words }]]) =>
    words
      .slice(2)
      .map((word) => `[${word}]`)
      .join(''),
  );
  expect(
    output(
      'bash',
      lines.map(([line]) => line),
    ),
  ).toEqual(expected);
  expect(
    output(
      'sh',
      lines.map(([, commands]) => shellLine(commands)),
    ),
  ).toEqual(expected);
});
