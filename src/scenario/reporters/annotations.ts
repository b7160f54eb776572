import { realPathFrom } from '../../base/fs/paths.js';
import { printable } from '../../base/text/printable.js';
import type { Problem, SourceLocation } from '../../input/problems.js';
import type { ScenarioResult } from '../play/play-scenario.js';

/** A message attached to one line of a file. */
export interface CiAnnotation extends SourceLocation {
  level: 'error' | 'warning' | 'notice';
  title: string;
  message: string;
}

/** An error annotation for a problem in a file. */
export function annotationOf({ file, line, field, message, remedy }: Problem, title: string): CiAnnotation {
  return { file, line, level: 'error', title, message: `${field ? `${field}: ` : ''}${message}\n${remedy}` };
}

/** An annotation for each failure, at the line where the run diverged or where a file is invalid. */
export function annotationsOf(results: ScenarioResult[]): CiAnnotation[] {
  return results.flatMap(({ name, file, status, message = '', failure }): CiAnnotation[] => {
    if (status !== 'failed') return [];
    if (failure && 'problems' in failure)
      return failure.problems.map((one) =>
        annotationOf(one, failure.kind === 'malformed' ? name : 'The workflow is not valid'),
      );
    return [{ file: failure?.file ?? file, line: failure?.line, level: 'error', title: name, message }];
  });
}

/** Formats an annotation as a GitHub Actions command, whose path is relative to the root of the checkout. */
export function toGithub({ level, file, line, title, message }: CiAnnotation, checkout: string): string {
  const escaped = (text: string, special: RegExp): string => printable(text).replace(special, encodeURIComponent);
  const properties = Object.entries({ file: realPathFrom(checkout, file) || undefined, line, title });
  const written = properties.flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${escaped(String(value), /[%\n:,]/g)}`,
  );
  return `::${level} ${written.join(',')}::${escaped(message, /[%\n]/g)}`;
}
