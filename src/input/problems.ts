import { RunthroughError } from '../base/errors.js';
import { displayPath } from '../base/fs/paths.js';

export interface SourceLocation {
  file: string;
  line?: number;
}

/** One fault in a file that a person wrote. */
export interface Problem extends SourceLocation {
  field?: string;
  message: string;
  remedy: string;
}

/** Every fault that was found, at once. */
export class InvalidInput extends RunthroughError {
  readonly problems: Problem[];

  constructor(problems: Problem[], code: 'invalid' | 'newer' = 'invalid') {
    const sorted = problems.toSorted((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0));
    super(code, describeProblems(sorted));
    this.problems = sorted;
  }
}

const SHOWN = 50;

export function describeProblems(problems: Problem[]): string {
  const lines = problems.slice(0, SHOWN).map((problem) => {
    const field = problem.field ? `${problem.field}: ` : '';
    return `${describeLocation(problem)}: ${field}${problem.message}\n  ${problem.remedy}`;
  });
  if (problems.length > SHOWN) lines.push(`… and ${problems.length - SHOWN} more.`);
  return lines.join('\n');
}

export function describeLocation({ file, line }: SourceLocation): string {
  return line === undefined ? displayPath(file) : `${displayPath(file)}:${line}`;
}
