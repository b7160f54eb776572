import { realPathFrom } from '../../base/fs/paths.js';
import { printable } from '../../base/text/printable.js';
import type { Problem, SourceLocation } from '../../input/problems.js';
import type { ScenarioResult } from '../play/play-scenario.js';

/** A remark on one line of a file. */
export interface Annotation extends SourceLocation {
  level: 'error' | 'warning' | 'notice';
  title: string;
  message: string;
}

export function annotationOf({ file, line, field, message, remedy }: Problem, title: string): Annotation {
  return { file, line, level: 'error', title, message: `${field ? `${field}: ` : ''}${message}\n${remedy}` };
}

/** Each failure, at the line where the run parted from its scenario or where the fault of a file lies. */
export function annotationsOf(results: ScenarioResult[]): Annotation[] {
  return results.flatMap(({ name, file, status, message = '', failure }): Annotation[] => {
    if (status !== 'failed') return [];
    if (failure && 'problems' in failure)
      return failure.problems.map((one) =>
        annotationOf(one, failure.kind === 'malformed' ? name : 'The workflow is not valid'),
      );
    return [{ file: failure?.file ?? file, line: failure?.line, level: 'error', title: name, message }];
  });
}

/** As a command of GitHub Actions, which wants its path from the root of the checkout. */
export function toGithub({ level, file, line, title, message }: Annotation, checkout: string): string {
  const escaped = (text: string, special: RegExp): string => printable(text).replace(special, encodeURIComponent);
  const properties = Object.entries({
    file: realPathFrom(checkout, file) || undefined,
    line,
    title,
  });
  const written = properties.flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${escaped(String(value), /[%\n:,]/g)}`,
  );
  return `::${level} ${written.join(',')}::${escaped(message, /[%\n]/g)}`;
}
