// Shared by the three files that are loaded into a Node runner's own process. They lie in the folder of tools.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NESTED, REPORTS, SELECTION } from './protocol.js';
import type { ReportLine, Selection } from './types.js';

export const tool = (name: string): string => join(__dirname, name);

/** Makes an empty report, so that a runner which never finishes it is noticed. */
export function newReport(format: string): string {
  const file = tool(join(REPORTS, `${format}-${process.hrtime.bigint()}-${process.pid}`));
  appendFileSync(file, '');
  return file;
}

export function writeLine(report: string, line: ReportLine): void {
  appendFileSync(report, `${JSON.stringify(line)}\n`);
}

export function selection(): Selection | null {
  return JSON.parse(readFileSync(tool(SELECTION), 'utf8'));
}

/** Gives the processes that this one starts the environment that they would have had. */
export function markNested(): void {
  const { NODE_OPTIONS = '' } = process.env;
  const start = NODE_OPTIONS.indexOf(`--require ${JSON.stringify(tool('proof-preload.cjs'))}`);
  if (start >= 0) {
    const after = NODE_OPTIONS.slice(start)
      .replace(/^.*proof-node-reporter\.cjs" \S+/, '')
      .replace(' --test-reporter-destination stdout', '');
    process.env.NODE_OPTIONS = (NODE_OPTIONS.slice(0, start) + after).trim();
  }
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
  process.env[NESTED] = '1';
}

export function describeError(error: unknown): string {
  const { message, stack } = Object(error);
  return String(typeof stack === 'string' && stack.includes(message) ? stack : (message ?? error)).slice(0, 4000);
}
