import { fileURLToPath } from 'node:url';
import { displayPath } from '../base/fs/paths.js';

/** A line in a source file. */
export interface CodeLocation {
  readonly file: string;
  readonly line: number;
}

/** Where the user's code called the library. `stack` is read only on failure, because formatting it is slow. */
export interface CallSite {
  readonly stack?: string;
}

const FRAME = /^\s*at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+):\d+\)?$/m;

let isCaptureOff = false;

/** Runs `work` with stack capture off. A generated case has no source line, and capturing would double its time. */
export function withoutCallSites<T>(work: () => T): T {
  const limit = Error.stackTraceLimit;
  [isCaptureOff, Error.stackTraceLimit] = [true, 0];
  try {
    return work();
  } finally {
    [isCaptureOff, Error.stackTraceLimit] = [false, limit];
  }
}

/** Captures the caller of the calling function. `Error.captureStackTrace` would format the stack at once. */
export function callerSite(): CallSite {
  if (isCaptureOff) return {};
  const limit = Error.stackTraceLimit;
  // Two frames are ours, and the next may be a built-in such as `Array.map`.
  Error.stackTraceLimit = 4;
  const site = new Error();
  Error.stackTraceLimit = limit;
  return site;
}

/** The stack without the library's own frames. */
export function userFrames(site: CallSite): string {
  return site.stack?.split('\n').slice(3).join('\n') ?? '';
}

/** The first frame that names a file, or `<unknown>:0`. */
export function locationOf(site: CallSite): CodeLocation {
  const [, file = '<unknown>', line = '0'] = FRAME.exec(userFrames(site)) ?? [];
  return { file: file.startsWith('file://') ? fileURLToPath(file) : file, line: Number(line) };
}

/** Formats a location as `path:line`. */
export function formatLocation({ file, line }: CodeLocation): string {
  return `${displayPath(file)}:${line}`;
}
