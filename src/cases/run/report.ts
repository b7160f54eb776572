import { printable } from '../../base/text/printable.js';
import type { FinalCase } from '../build/adders.js';
import { type CodeLocation, shownPlace } from '../call-site.js';

/** Where a run first left the prediction. */
export interface Divergence extends CodeLocation {
  /** From 1. It is 0 if the store could not be asked before the first step. */
  readonly step: number;
  /** The adder's name. */
  readonly kind: string;
  /** Whether this is a failed set-up, which says nothing of what the case asserts. */
  readonly setUp: boolean;
  /** The store did other than predicted, or it failed, or it was down or too slow. */
  readonly cause: 'difference' | 'error' | 'no_answer';
  /** As `Book "Dune"`. */
  readonly entity?: string;
  readonly message: string;
  readonly expected?: string;
  readonly actual?: string;
}

export function titleOf({ name, expectation }: Pick<FinalCase, 'name' | 'expectation'>): string {
  return expectation === undefined ? name : `[${expectation}] ${name}`;
}

export function reportOf(title: string, divergence: Divergence): string {
  const { step, kind, setUp, entity, message, expected, actual } = divergence;
  const where = step === 0 ? 'before the first step' : `at step ${step}, ${kind}`;
  const lines = [
    `${setUp ? 'Set-up failed' : 'Diverged'} ${where}: ${title}`,
    `  at ${shownPlace(divergence)}`,
    `  ${entity ? `${entity}: ` : ''}${message}`,
    ...(expected === undefined ? [] : [`    expected: ${expected}`, `    actual:   ${actual}`]),
  ];
  return printable(lines.join('\n'));
}
