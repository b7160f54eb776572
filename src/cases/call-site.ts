import { fileURLToPath } from 'node:url';
import { displayPath } from '../base/fs/paths.js';

export interface CodeLocation {
  readonly file: string;
  readonly line: number;
}

/** Where an author called us. It is read only for a failure, because turning a stack into text is slow. */
export interface CallSite {
  readonly stack?: string;
}

const FRAME = /^\s*at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+):\d+\)?$/m;

let isAuthorless = false;

/** Runs adders for a generated case. It has no author's line, and taking stacks would be half of its time. */
export function authorless<T>(work: () => T): T {
  const limit = Error.stackTraceLimit;
  [isAuthorless, Error.stackTraceLimit] = [true, 0];
  try {
    return work();
  } finally {
    [isAuthorless, Error.stackTraceLimit] = [false, limit];
  }
}

/** The caller of the function that calls this. `Error.captureStackTrace` would make the text at once. */
export function callersSite(): CallSite {
  if (isAuthorless) return {};
  const limit = Error.stackTraceLimit;
  // Two frames are ours, and the next may be a built-in such as `Array.map`.
  Error.stackTraceLimit = 4;
  const site = new Error();
  Error.stackTraceLimit = limit;
  return site;
}

/** The author's part of the stack. */
export function framesOf(site: CallSite): string {
  return site.stack?.split('\n').slice(3).join('\n') ?? '';
}

export function placeOf(site: CallSite): CodeLocation {
  const [, file = '<unknown>', line = '0'] = FRAME.exec(framesOf(site)) ?? [];
  return { file: file.startsWith('file://') ? fileURLToPath(file) : file, line: Number(line) };
}

export function shownPlace({ file, line }: CodeLocation): string {
  return `${displayPath(file)}:${line}`;
}
