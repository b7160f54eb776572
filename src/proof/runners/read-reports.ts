import { readSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt, listFolder, readIfFile, withFile } from '../../base/fs/files.js';
import { bytesToText } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { readCargoReport } from './cargo.js';
import { readGoReport } from './go.js';
import { readJestReport } from './jest.js';
import { readJsonLines } from './json-lines.js';
import { readJunitReport } from './junit.js';
import type { ReportedTest, RunnerReport, TestPathContext } from './types.js';

type ReportReader = (text: string, context: TestPathContext) => RunnerReport | Promise<RunnerReport>;

const READERS: Record<string, ReportReader> = {
  lines: readJsonLines,
  jest: readJestReport,
  go: readGoReport,
  cargo: readCargoReport,
  junit: readJunitReport,
};

/** The tests of all the reports of one command, and whether those reports are complete. */
export interface SuiteResults {
  tests: ReportedTest[];
  report: 'complete' | 'cut short' | 'missing';
}

/** A link or a pipe in a report's place is not read. It counts as cut short, as does a report that is too large. */
function textOf(file: string): string {
  const stats = entryAt(file);
  const bytes = stats?.isFile() && stats.size <= LIMITS.artifactBytes ? readIfFile(file) : undefined;
  return bytes ? bytesToText(bytes) : '';
}

/** The start of a file, which shows what kind of XML it is. It is empty for a link or a pipe. */
function startOf(file: string): string {
  if (!entryAt(file)?.isFile()) return '';
  const bytes = Buffer.alloc(2 ** 16);
  return bytesToText(
    bytes.subarray(
      0,
      withFile(file, 'r', (fd) => readSync(fd, bytes)),
    ),
  );
}

/** Undefined for other XML. A file that the settings name is a report even if it ends before its first element. */
function readIfJunit(file: string, isNamed: boolean, context: TestPathContext): RunnerReport | undefined {
  const text = textOf(file);
  const seen = text || startOf(file);
  const isReport = /<testsuites?[\s>]/.test(seen) || (isNamed && !/<\w[^<>]*>/.test(seen));
  return isReport ? readJunitReport(text, context) : undefined;
}

/** Reads every report in a folder, and the command's own JUnit files, which `junitFiles` lists. */
export async function readReports(
  folder: string,
  context: TestPathContext,
  junitFiles: (hasReports: boolean) => Promise<{ files: string[]; areNamed: boolean }>,
): Promise<SuiteResults> {
  const reports: RunnerReport[] = [];
  const written = listFolder(folder).map(({ name }) => ({ name, time: entryAt(join(folder, name))?.birthtimeMs ?? 0 }));
  for (const { name } of written.sort((a, b) => a.time - b.time)) {
    const report = await READERS[name.split('-', 1).join()]?.(textOf(join(folder, name)), context);
    if (report) reports.push(report);
  }
  const { files, areNamed } = await junitFiles(reports.length > 0);
  reports.push(...files.flatMap((file) => readIfJunit(file, areNamed, context) ?? []));

  const seen = new Map<string, number>();
  const tests = reports
    .flatMap((report) => report.tests)
    .map((test) => {
      const key = JSON.stringify([test.group, test.names]);
      seen.set(key, (seen.get(key) ?? 0) + 1);
      return { ...test, id: `${key}${seen.get(key)}` };
    });
  return {
    tests,
    report: reports.length === 0 ? 'missing' : reports.every(({ isComplete }) => isComplete) ? 'complete' : 'cut short',
  };
}
