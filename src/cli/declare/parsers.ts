import { InvalidArgumentError } from 'commander';
import type { Shard } from '../../scenario/load/shard.js';

/** Parses an integer of 0 or more. */
export function wholeNumber(value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('Give a whole number.');
}

/** Parses an integer of 1 or more. */
export function aboveZero(value: string): number {
  if (/^\d{1,15}$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

/** Parses a decimal number above 0. */
export function amount(value: string): number {
  if (/^(\d{1,15}\.?\d*|\.\d+)$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError('Give a number above 0.');
}

/** Parses a share from 0 to 1. A percentage needs its % sign, or else 2 (2%) would mean less than 1 (100%). */
export function share(value: string): number {
  const [, digits, sign] = /^(\d{1,3}(?:\.\d*)?|\.\d+)(%?)$/.exec(value) ?? [];
  const number = Number(digits);
  if (number <= (sign ? 100 : 1)) return sign ? number / 100 : number;
  throw new InvalidArgumentError('Give a share up to 1, such as 0.9, or a percentage, such as 90%.');
}

/** Parses i/n. */
export function shard(value: string): Shard {
  const [index = 0, count = 0] = /^\d{1,6}\/\d{1,6}$/.test(value) ? value.split('/').map(Number) : [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError('Give i/n, with i from 1 to n, such as 2/4.');
}

/** Accepts a path. A value that begins with "--" is refused: it is the next option, and the path was forgotten. */
export function path(value: string): string {
  if (value.trim() !== '' && !value.startsWith('--')) return value;
  throw new InvalidArgumentError('Give a path.');
}

/** Parses name=value, and adds it to those that the option has had before. */
export function assignments(given: string, earlier: Record<string, string> | undefined): Record<string, string> {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(given) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Give name=value, such as focus=security.');
  if (earlier && Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`Give "${name}" only once.`);
  return { ...earlier, [name]: value };
}
