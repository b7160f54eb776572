import { printable } from '../../base/text/printable.js';
import type { TreeFiles } from '../change/tree-files.js';
import { nameOf, type ReportedTest } from '../runners/types.js';
import type { FindingKind, ProofFinding } from '../types.js';
import { locateTest } from './edited-tests.js';

const OUTPUT_CHARACTERS = 4000;

/** The end of some output, without the runner's own stack frames. */
export function outputOf(text = ''): string | undefined {
  const own = printable(text)
    .replace(/^\s+at .*(node:|node_modules\/|<anonymous>\)).*\n?/gm, '')
    .trim();
  return (own.length > OUTPUT_CHARACTERS ? `… ${own.slice(-OUTPUT_CHARACTERS)}` : own) || undefined;
}

/** Makes a finding about a test, at the line where `files` define it. */
export async function findingAbout(
  files: TreeFiles,
  kind: FindingKind,
  test: ReportedTest,
  message: string,
): Promise<ProofFinding> {
  const line = (await locateTest(files, test))?.line ?? test.line;
  return { kind, message, test: test.names.length > 0 ? nameOf(test) : undefined, file: test.file, line };
}
