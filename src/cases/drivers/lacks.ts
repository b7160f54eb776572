import { suggest } from '../../base/text/suggest.js';
import { AuthoringError } from '../errors.js';
import type { AnyModel } from '../model.js';
import { shown } from '../values.js';

const OF_A_TYPE = ['versions', 'renames', 'deletes', 'inverses', 'unique keys', 'validation'] as const;
const OF_ALL = ['counts', 'events'] as const;

export type Ability = (typeof OF_A_TYPE)[number] | (typeof OF_ALL)[number];
/** For every type, or for one. */
export type Lack<Type extends string = string> = Ability | `${(typeof OF_A_TYPE)[number]} of ${Type}`;

/** The declared lack that rules out a need such as `deletes of Book`. */
export function lacking({ lacks }: { lacks?: readonly Lack[] }, need: string): Lack | undefined {
  return lacks?.find((lack) => need === lack || need.startsWith(`${lack} of `));
}

export function checkLacks(lacks: readonly Lack[], model: AnyModel): void {
  if (!Array.isArray(lacks)) throw new AuthoringError(`lacks must be a list, not ${shown(lacks)}.`);
  const ofTypes = [...model.types.keys()].flatMap((type) => OF_A_TYPE.map((ability) => `${ability} of ${type}`));
  const known = [...OF_A_TYPE, ...OF_ALL, ...ofTypes];
  for (const lack of lacks) {
    if (!known.includes(lack))
      throw new AuthoringError(`A driver cannot lack ${shown(lack)}. ${suggest(`${lack}`, known)}`);
  }
}
