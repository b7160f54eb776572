import { fileURLToPath } from 'node:url';
import { shownPath } from '../base/paths.js';

export interface Place {
  readonly file: string;
  readonly line: number;
}

/** Where an author called us. It is read only for a failure, because turning a stack into text is slow. */
export interface Site {
  readonly stack?: string;
}

const FRAME = /^\s*at (?:.*? \()?(?:async )?((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+):\d+\)?$/m;

export function siteOfCallerOf(called: (...args: never[]) => unknown): Site {
  const site = {};
  const limit = Error.stackTraceLimit;
  // More than one, since the caller may be a built-in such as `Array.map`.
  Error.stackTraceLimit = 3;
  Error.captureStackTrace(site, called);
  Error.stackTraceLimit = limit;
  return Object.freeze(site);
}

export function placeOf(site: Site): Place {
  const [, file = '<unknown>', line = '0'] = FRAME.exec(site.stack ?? '') ?? [];
  return { file: file.startsWith('file://') ? fileURLToPath(file) : file, line: Number(line) };
}

export function shownPlace({ file, line }: Place): string {
  return `${shownPath(file)}:${line}`;
}
