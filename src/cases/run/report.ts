import { printable } from '../../base/text/printable.js';
import type { FinalCase } from '../build/adders.js';
import { type CodeLocation, formatLocation } from '../call-site.js';

/** The first point at which a run differed from the prediction. */
export interface Divergence extends CodeLocation {
  /** Counts from 1. It is 0 if the driver failed before the first step. */
  readonly step: number;
  /** The adder's name. */
  readonly kind: string;
  /** Whether a set-up step failed, in which case the assertion itself was never tested. */
  readonly setUp: boolean;
  /** The store behaved differently than predicted, or threw an error, or was down or too slow. */
  readonly cause: 'difference' | 'error' | 'no_answer';
  /** For example, `Book "Dune"`. */
  readonly entity?: string;
  readonly message: string;
  readonly expected?: string;
  readonly actual?: string;
  /** The latest writes up to that point, if the driver keeps them. */
  readonly writes?: readonly string[];
}

/** A case's test title, which starts with its expectation's id if it has one. */
export function titleOf({ name, expectation }: Pick<FinalCase, 'name' | 'expectation'>): string {
  return expectation === undefined ? name : `[${expectation}] ${name}`;
}

/** Formats a divergence as text that is safe to print in a terminal. */
export function reportOf(title: string, divergence: Divergence): string {
  const { step, kind, setUp } = divergence;
  const where = step === 0 ? 'before the first step' : `at step ${step}, ${kind}`;
  const lines = [
    `${setUp ? 'Set-up failed' : 'Diverged'} ${where}: ${title}`,
    `  at ${formatLocation(divergence)}`,
    ...differenceOf(divergence).map((line) => `  ${line}`),
  ];
  return printable(lines.join('\n'));
}

/** The lines that say what differed. */
export const differenceOf = ({ entity, message, expected, actual }: Divergence): string[] => [
  `${entity ? `${entity}: ` : ''}${message}`,
  ...(expected === undefined ? [] : [`  expected: ${expected}`, `  actual:   ${actual}`]),
];
