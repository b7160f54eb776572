import { describeLocation } from '../../input/problems.js';
import { describeVisit, type PhaseVisit } from '../trace.js';
import type { Failure } from './step-runner.js';

const HEADINGS = {
  step: (what: string): string => `the step "${what}" went otherwise`,
  expectation: (what: string): string => `${what} does not hold`,
  conformance: (): string => 'the run does not conform to its workflow',
};

/** A failure as a regression report: where, what was expected and found, and the walk up to there. */
export function describeFailure(failure: Failure, walk: PhaseVisit[]): string {
  const row = (name: string, text: string): string => `  ${name.padEnd(9)} ${text.replaceAll('\n', '\n            ')}`;
  return [
    `${describeLocation(failure)}: ${HEADINGS[failure.kind](failure.what)}`,
    ...failure.included_from.map((place) => `  included from ${describeLocation(place)}`),
    row('expected:', failure.expected),
    row('found:', failure.found),
    row('walk:', walk.map(describeVisit).join(' → ') || 'none'),
  ].join('\n');
}
