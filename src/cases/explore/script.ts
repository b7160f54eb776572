import type { FinalCase, TestCase } from '../build/adders.js';
import { testCase } from '../build/test-case.js';
import { authorless } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { lacking } from '../drivers/lacks.js';
import { CaseError, type Prediction } from '../errors.js';
import type { AnyModel } from '../model.js';
import type { TestReference } from '../predict/token.js';
import type { Json } from '../values.js';

/** One call of an adder, as data. It leaves the error or status to the model, so any part of a script is a legal case. */
export interface Move {
  readonly id: number;
  readonly adder: keyof TestCase;
  /** The move whose token it acts on. */
  readonly subject?: number;
  readonly args: readonly Json[];
  /** The moves whose tokens are its last argument. */
  readonly targets?: readonly number[];
}

export interface Played {
  readonly move: Move;
  readonly options: Prediction | undefined;
  readonly token: TestReference | undefined;
}

/** Builds a case from moves, with the same adders that an author calls. */
export class Player {
  readonly case: TestCase;
  readonly played: Played[] = [];
  readonly #tokens = new Map<number, TestReference>();

  constructor(name: string, model: AnyModel) {
    this.case = testCase(name, model) as TestCase;
  }

  /** A move whose tokens are missing, or which an adder refuses outright, is left out. */
  play(move: Move): TestReference | undefined {
    const subject = move.subject === undefined ? [] : [this.#tokens.get(move.subject)];
    const targets = move.targets?.map((id) => this.#tokens.get(id));
    if ([...subject, ...(targets ?? [])].includes(undefined)) return undefined;
    const args = [
      ...subject,
      ...move.args,
      ...(targets ? [targets] : move.adder === 'expectRelated' ? [undefined] : []),
    ];
    const call = (options?: Prediction): TestReference | undefined => {
      const token: TestReference | undefined = authorless(() =>
        Reflect.apply(this.case[move.adder], undefined, [...args, options]),
      );
      if (token) this.#tokens.set(move.id, token);
      this.played.push({ move, options, token });
      return token;
    };
    try {
      // Nothing from outside is known here, so a key that the case has not saved is not found.
      return call(move.adder === 'lookup' ? { error: 'not_found' } : undefined);
    } catch (error) {
      if (!(error instanceof CaseError)) throw error;
      if (!error.predicted) return undefined;
      return call(Object.keys(error.predicted).length > 0 ? error.predicted : undefined);
    }
  }
}

/** The case of some moves, without those that need what the driver lacks. Undefined if none is left. */
export function caseOf(
  name: string,
  model: AnyModel,
  moves: readonly Move[],
  driver: Pick<Driver, 'lacks'>,
): { final: FinalCase; played: Played[] } | undefined {
  const player = new Player(name, model);
  for (const move of moves) player.play(move);
  const { played } = player;
  if (played.length === 0) return undefined;
  const final = player.case.finalize();
  const beyond = final.steps.findIndex(({ needs }) => needs.some((need) => lacking(driver, need)));
  if (beyond === -1) return { final, played };
  return caseOf(
    name,
    model,
    moves.filter((move) => move !== played[beyond]?.move),
    driver,
  );
}
