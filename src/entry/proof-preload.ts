// Loaded into each Node process of a test command. If that process is a test runner, this makes it write a report.
import { readFileSync, realpathSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { escapeRegExp } from '../base/fs/paths.js';
import { describeError, markNested, newReport, selection, toolPath, writeLine } from '../proof/runners/in-process.js';
import { NESTED } from '../proof/runners/protocol.js';
import type { TestSelection } from '../proof/runners/types.js';

const NO_RUN = /^(--(help|version|listTests|showConfig|init|clearCache|list-\w+)|-[hV]|list|bench|init)$/;

const namePattern = ({ names }: TestSelection, flag: string): string[] =>
  names ? [`${flag}=(${names.map((one) => escapeRegExp(one.at(-1) ?? '')).join('|')})$`] : [];

/** Each runner's script, with a function that returns the arguments to add. */
const RUNNERS: [script: RegExp, prepare: (only: TestSelection | null) => string[]][] = [
  [
    /\/jest(-cli)?\/bin\/jest\.js$/,
    (only) => [
      ...(only ? [...namePattern(only, '--testNamePattern'), '--runTestsByPath', ...only.files] : []),
      ...['--json', `--outputFile=${newReport('jest')}`, '--testLocationInResults', '--passWithNoTests', '--bail=0'],
    ],
  ],
  [
    /\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/,
    (only) => [
      ...['--reporter=default', '--reporter=json', `--outputFile.json=${newReport('jest')}`],
      ...['--bail=0', '--passWithNoTests=true'],
      ...(only ? [...namePattern(only, '--testNamePattern'), ...only.files] : []),
    ],
  ],
  [/\/mocha\/bin\/(_?mocha|mocha\.js)$/, prepareMocha],
];

function prepareMocha(only: TestSelection | null): string[] {
  const report = newReport('lines');
  process.env.RUNTHROUGH_PROOF_REPORT = report;
  let thrown: string | undefined;
  process.on('uncaughtExceptionMonitor', (error) => {
    thrown = describeError(error);
  });
  // If one file does not load, mocha ends before it makes its reporter.
  process.on('exit', (code) => {
    if (code === 0 || readFileSync(report, 'utf8') !== '') return;
    writeLine(report, { names: [], outcome: 'failed', output: thrown });
    writeLine(report, { end: true });
  });
  const isFiltered = process.argv.some((word) => /^(-[gfi]|--f?grep|--invert)/.test(word));
  const narrowed = only
    ? [...only.otherFiles.map((file) => `--ignore=${file}`), ...(isFiltered ? [] : namePattern(only, '--grep'))]
    : [];
  return [`--reporter=${toolPath('proof-mocha-reporter.cjs')}`, '--no-bail', ...narrowed];
}

/** Removes the flags that ours replace, since a runner would refuse them if they were given twice. */
function withoutReplaced(args: string[]): string[] {
  const replaced = /^(--outputFile(\.json)?|--bail|-b|--json|--passWithNoTests)(=|$)/;
  const isValue = (word: string, before = ''): boolean =>
    /^--outputFile(\.json)?$/.test(before) || (before === '--bail' && /^\d+$/.test(word));
  return args.filter((word, at) => !replaced.test(word) && !isValue(word, args[at - 1]));
}

function scriptPath(): string {
  try {
    return realpathSync(process.argv[1] ?? '');
  } catch {
    return '';
  }
}

if (isMainThread && !process.env[NESTED]) {
  const script = scriptPath();
  const [, prepare] = RUNNERS.find(([pattern]) => pattern.test(script)) ?? [];
  if (process.env.NODE_TEST_CONTEXT) {
    markNested();
    if (selection()?.otherFiles.includes(script)) process.exit(0);
  } else if (prepare && !process.argv.slice(2).some((word) => NO_RUN.test(word))) {
    markNested();
    const args = withoutReplaced(process.argv.slice(2));
    args.splice(args.includes('--') ? args.indexOf('--') : args.length, 0, ...prepare(selection()));
    process.argv.splice(2, process.argv.length, ...args);
  }
}
