import { AuthoringError } from '../errors.js';
import type { AnyModel } from '../model.js';
import { checkOneOf, repr } from '../values.js';

const PER_TYPE = [
  'versions',
  'exact versions',
  'renames',
  'relinks',
  'unsets',
  'deletes',
  'linked deletes',
  'inverses',
  'unique keys',
  'validation',
] as const;
const PER_STORE = ['counts', 'events', 'transient links'] as const;

/** Something that a step may need, and that not every store can do. */
export type DriverAbility = (typeof PER_TYPE)[number] | (typeof PER_STORE)[number];
/** An ability that a driver does not have, for all entity types or for one. */
export type Lack<Type extends string = string> = DriverAbility | `${(typeof PER_TYPE)[number]} of ${Type}`;

/** The declared lack that rules out a need such as `deletes of Book`. */
export function findLack({ lacks }: { lacks?: readonly Lack[] }, need: string): Lack | undefined {
  return lacks?.find((lack) => need === lack || need.startsWith(`${lack} of `));
}

/** Throws unless each entry names a known ability and, if it has one, a type of the model. */
export function checkLacks(lacks: readonly Lack[], model: AnyModel): void {
  if (!Array.isArray(lacks)) throw new AuthoringError(`lacks must be a list, not ${repr(lacks)}.`);
  const ofTypes = [...model.types.keys()].flatMap((type) => PER_TYPE.map((ability) => `${ability} of ${type}`));
  const known = [...PER_TYPE, ...PER_STORE, ...ofTypes];
  for (const lack of lacks) checkOneOf(lack, known, 'A driver cannot lack');
}
