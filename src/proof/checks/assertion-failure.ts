// Tells a test that checked a result and found it wrong from one that broke before it could.
import type { TreeFiles } from '../change/tree-files.js';
import type { ReportedTest } from '../runners/types.js';
import { outputOf } from './findings.js';

/** The start of an assertion's error in node:assert, Chai, Jest, vitest, pytest, unittest, JUnit and RSpec. */
const ASSERTION =
  /^\s*([\w.:]*(Assert\w*(Error|Exception)|ComparisonFailure|ExpectationNotMet\w*)\b|assert\b|Failed:|(Error: )?(expect[.(]|Snapshot .* mismatched|promise (resolved|rejected)))/m;
/** A test can wrap this in an assertion, and it still shows nothing about a bug. */
const MISSING_MODULE = /ImportError|ModuleNotFoundError|Cannot find (module|package)|does not provide an export/;

/** Whether a test that failed did so on an assertion. */
export async function failedOnAssertion(
  files: TreeFiles,
  { names, file = '', output }: ReportedTest,
): Promise<boolean> {
  const text = outputOf(output) ?? '';
  if (names.length === 0) return false;
  if (file.endsWith('.go')) return !/^(panic|fatal error):/m.test(text);
  if (file.endsWith('.rs')) return /did not panic as expected/.test(text) || panickedInAssertion(files, file, text);
  // pytest quotes the test's source, and marks the lines of each error.
  const [pytestError] = [...text.matchAll(/(?:^E(?: .*)?(?:\n|$))+/gm)].at(-1) ?? [];
  const error = pytestError?.replace(/^E +/gm, '') ?? text;
  return ASSERTION.test(error) && !MISSING_MODULE.test(error);
}

/** An assertion with a message of its own prints only that, so the line that panicked decides. */
async function panickedInAssertion(files: TreeFiles, file: string, output: string): Promise<boolean> {
  const [, path = '', line] = [...output.matchAll(/panicked at (?:'.*', )?(\S+?):(\d+):\d+/g)].at(-1) ?? [];
  const source = file.endsWith(path) ? (await files.text(file))?.split('\n')[Number(line) - 1] : undefined;
  return /\b(\w*assert\w*|panic)!/.test(source ?? '');
}
