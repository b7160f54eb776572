// Shared by the three files that are loaded into a Node runner's own process.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NESTED, REPORTS, SELECTION } from './protocol.js';
import type { ReportLine, TestSelection } from './types.js';

/** The path of a file in the tools folder, which this code runs from. */
export const toolPath = (name: string): string => join(__dirname, name);

/** Makes an empty report, so that a runner which never finishes it is noticed. */
export function newReport(format: string): string {
  const file = toolPath(join(REPORTS, `${format}-${process.hrtime.bigint()}-${process.pid}`));
  appendFileSync(file, '');
  return file;
}

/** Appends to a report at once, so that the line survives a crash. */
export function writeLine(report: string, line: ReportLine): void {
  appendFileSync(report, `${JSON.stringify(line)}\n`);
}

/** The tests to run, or null for all of them. */
export function selection(): TestSelection | null {
  return JSON.parse(readFileSync(toolPath(SELECTION), 'utf8'));
}

/** Gives the processes that this one starts the environment that they would have had. */
export function markNested(): void {
  const { NODE_OPTIONS = '' } = process.env;
  const start = NODE_OPTIONS.indexOf(`--require ${JSON.stringify(toolPath('proof-preload.cjs'))}`);
  if (start >= 0) {
    const after = NODE_OPTIONS.slice(start)
      .replace(/^.*proof-node-reporter\.cjs" \S+/, '')
      .replace(' --test-reporter-destination stdout', '');
    process.env.NODE_OPTIONS = (NODE_OPTIONS.slice(0, start) + after).trim();
  }
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
  process.env[NESTED] = '1';
}

/** An error's stack, or else its message, cut to a length that a report can hold. */
export function describeError(error: unknown): string {
  const { message, stack } = Object(error);
  return String(typeof stack === 'string' && stack.includes(message) ? stack : (message ?? error)).slice(0, 4000);
}
