import { RunthroughError } from '../base/errors.js';
import { displayPath } from '../base/fs/paths.js';

/** A place in a file. `line` counts from 1, and is absent for the file as a whole. */
export interface SourceLocation {
  file: string;
  line?: number;
}

/** One error in a file that a person wrote, with how to fix it. */
export interface Problem extends SourceLocation {
  field?: string;
  message: string;
  remedy: string;
}

/** Reports all the problems that were found at once, sorted by file and line. */
export class InvalidInput extends RunthroughError {
  readonly problems: Problem[];

  constructor(problems: Problem[], code: 'invalid' | 'newer' = 'invalid') {
    const sorted = problems.toSorted((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0));
    super(code, describeProblems(sorted));
    this.problems = sorted;
  }
}

const MAX_SHOWN = 50;

/** Formats problems for a terminal, each with its remedy on a second line. A long list is truncated. */
export function describeProblems(problems: Problem[]): string {
  const lines = problems.slice(0, MAX_SHOWN).map((problem) => {
    const field = problem.field ? `${problem.field}: ` : '';
    return `${describeLocation(problem)}: ${field}${problem.message}\n  ${problem.remedy}`;
  });
  if (problems.length > MAX_SHOWN) lines.push(`… and ${problems.length - MAX_SHOWN} more.`);
  return lines.join('\n');
}

/** Formats a location as `file:line`, which editors and terminals can follow. */
export function describeLocation({ file, line }: SourceLocation): string {
  return line === undefined ? displayPath(file) : `${displayPath(file)}:${line}`;
}
