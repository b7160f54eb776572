import { describeLocation } from '../../input/problems.js';
import { describeVisit, type PhaseVisit } from '../trace.js';
import type { Failure } from './step-runner.js';

/** A failure as text: where it is, what was expected and found, and the walk up to there. */
export function describeFailure(failure: Failure, walk: PhaseVisit[]): string {
  const { kind, what, expected, found } = failure;
  const row = (name: string, text: string): string => `  ${name.padEnd(9)} ${text.replaceAll('\n', '\n            ')}`;
  const heading = {
    step: `step "${what}": expected ${expected}, got ${found}`.replaceAll('\n', '\n    '),
    expectation: `${what} does not hold`,
    conformance: 'the run does not conform to its workflow',
  }[kind];
  return [
    `${describeLocation(failure)}: ${heading}`,
    ...failure.included_from.map((place) => `  included from ${describeLocation(place)}`),
    ...(kind === 'step' ? [] : [row('expected:', expected), row('found:', found)]),
    row('walk:', walk.map(describeVisit).join(' → ') || 'none'),
  ].join('\n');
}
